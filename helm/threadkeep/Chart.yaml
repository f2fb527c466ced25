apiVersion: v2
name: threadkeep
description: Conversation memory for MCP servers and agents, on plain Redis
type: application
version: 0.1.0
appVersion: "0.1.0"
kubeVersion: ">=1.27.0-0"
keywords: [mcp, memory, redis, agents]
