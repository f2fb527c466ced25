// Usage: node call_tools.mjs PACKAGE URL CALLS
//
// Connects with one of the official TypeScript clients, makes CALLS (a JSON list of
// {name, arguments}) in order, and prints the negotiated version and the results as JSON.

const [name, url, calls] = process.argv.slice(2);
const identity = { name: "threadkeep-tests", version: "0" };

const packages = {
  async sdk() {
    const { Client } = await import("@modelcontextprotocol/sdk/client/index.js");
    const { StreamableHTTPClientTransport } = await import(
      "@modelcontextprotocol/sdk/client/streamableHttp.js"
    );
    const transport = new StreamableHTTPClientTransport(new URL(url));
    return { client: new Client(identity), transport, version: () => transport.protocolVersion };
  },

  async client() {
    const { Client, StreamableHTTPClientTransport } = await import("@modelcontextprotocol/client");
    const client = new Client(identity, { versionNegotiation: { mode: "auto" } });
    const transport = new StreamableHTTPClientTransport(new URL(url));
    return { client, transport, version: () => client.getNegotiatedProtocolVersion() };
  },
};

const { client, transport, version } = await packages[name]();
// Faults outside a request, such as on the notification stream, are reported only here.
const errors = [];
client.onerror = (error) => errors.push(String(error));
await client.connect(transport);
// The clients check results against the tools that they have listed.
await client.listTools();

const results = [];
for (const call of JSON.parse(calls)) {
  results.push(await client.callTool(call));
}
console.log(JSON.stringify({ version: version(), results, errors }));
await client.close();
