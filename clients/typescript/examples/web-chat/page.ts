// The AI SDK's own chat, with no framework. In React it is `useChat({ id, messages, resume: true })`.

import { AbstractChat, type ChatState, DefaultChatTransport, type UIMessage } from "ai";

class PlainChat extends AbstractChat<UIMessage> {}

location.hash ||= crypto.randomUUID();
const id = location.hash.slice(1);
const [list, form, problem] = ["ol", "form", "[role=alert]"].map(
  (one) => document.querySelector(one) as HTMLFormElement,
);
const load = async (): Promise<UIMessage[]> => (await fetch(`/api/chat/${id}`)).json();

function show({ messages, status, error }: ChatState<UIMessage>): void {
  const items = messages.map(({ role, parts }) => {
    const textContent = parts.map((part) => (part.type === "text" ? part.text : "")).join("");
    return Object.assign(document.createElement("li"), { className: role, textContent });
  });
  list.replaceChildren(...items);
  problem.textContent = error?.message ?? "";
  form.send.disabled = status === "submitted" || status === "streaming";
  form.stop.disabled = !form.send.disabled;
}

const state: ChatState<UIMessage> = new Proxy<ChatState<UIMessage>>(
  {
    status: "ready",
    error: undefined,
    messages: await load(),
    pushMessage: (message) => Reflect.set(state, "messages", [...state.messages, message]),
    popMessage: () => Reflect.set(state, "messages", state.messages.slice(0, -1)),
    replaceMessage: (index, message) =>
      Reflect.set(state, "messages", state.messages.with(index, message)),
    snapshot: (value) => structuredClone(value),
  },
  {
    set(target, name, value) {
      Reflect.set(target, name, value);
      show(target);
      return true;
    },
  },
);
const chat = new PlainChat({ id, state, transport: new DefaultChatTransport() });

form.onsubmit = (event) => {
  event.preventDefault();
  void chat.sendMessage({ text: form.question.value });
  form.reset();
};
form.stop.onclick = () => fetch(`/api/chat/${id}/stop`, { method: "POST" });

const resuming = chat.resumeStream();
show(state);
await resuming;
// An answer may have ended between the load and the resumption.
const stored = await load();
if (chat.status === "ready" && stored.length >= chat.messages.length) chat.messages = stored;
