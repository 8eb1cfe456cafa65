// Package writes has tests of what no scenario can say: subresources that take a POST, admission
// webhooks, and clients that wait for a workload.
package writes
