// Package remotetest tests package remote and plan --from-cluster on a real server.
package remotetest
