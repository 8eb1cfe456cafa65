// Package operator holds the tests of what operators' suites do under envtest. Each must pass on
// package apiserver and on a real server.
package operator
