// Package discovery holds the tests that compare what package apiserver says of itself, and its
// Tables, with a real server's.
package discovery
