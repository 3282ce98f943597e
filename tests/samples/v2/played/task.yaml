version: 2
name: Doors-v0
