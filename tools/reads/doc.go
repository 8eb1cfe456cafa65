// Package reads holds the tests that compare a cluster's lists, watches and selectors with a real server's.
package reads
