// Package schemas holds tests only. They compare the compiled schemas with the Go types of
// k8s.io/api, and with what kube-openapi makes of a real server's documents.
package schemas
