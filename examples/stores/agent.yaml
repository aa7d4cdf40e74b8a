# The model comes from --model, or from a line such as `model: ollama:qwen3:8b` here.
max_steps: 6
