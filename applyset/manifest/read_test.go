package manifest

const head = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\n"
