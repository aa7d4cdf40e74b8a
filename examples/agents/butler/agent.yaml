version: 1
robot: rover
# model: ollama:qwen3:8b   # without one, it takes the orders that the robot's grammar reads
delegates: [storekeeper]
