apiVersion: v1
kind: Node
metadata: {name: node-1}
