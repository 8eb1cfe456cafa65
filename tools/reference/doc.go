// Package reference holds the tests that compare this module with the code that Kubernetes runs:
// apimachinery's FieldManager and ScaleHandler, and client-go's csaupgrade.
//
// The games are seeded. To play more of them:
//
//	go -C tools test ./reference -games 2000
package reference
