version: 1
# model: ollama:qwen3:8b
toolboxes: [tools]
