package display

import (
	"errors"
	"fmt"
	"testing"
)

func TestSecretsInMessages(t *testing.T) {
	var secrets Secrets
	secrets.Note(parse(t, `{"kind":"Secret","metadata":{"name":"db","namespace":"shop"},"data":{"old":"aHVudGVyMg=="},
		"stringData":{"user":"shop","key":"first line of the key\nsecond \"line\"","pin":4711,"old":null,"slip":null}}`))
	for _, tt := range []struct{ reason, in, want string }{
		{"the name stays, though a value equals it", "a.yaml:1: Secret shop/db: user shop, in a workshop", "a.yaml:1: Secret shop/db: user ***, in a workshop"},
		{"decoded, in another case", `secrets "db" is forbidden: HUNTER2`, `secrets "db" is forbidden: ***`},
		{"cut short", "Secret shop/db: first line of t...", "Secret shop/db: ***..."},
		{"a line with escapes", `Secret shop/db: "second \"line\""`, `Secret shop/db: "***"`},
		{"a number", "Secret shop/db: 4711 is too short", "Secret shop/db: *** is too short"},
		{"a key that no version gives a value", "Secret shop/db: .data.old and .data.slip", "Secret shop/db: .data.old and .data.***"},
		{"a message about another object", "Service shop/db: no shop", "Service shop/db: no shop"},
	} {
		if got := secrets.Text(tt.in); got != tt.want {
			t.Errorf("%s: got %q, want %q", tt.reason, got, tt.want)
		}
	}
	const denial = "Pod web: ValidatingAdmissionPolicy 'p' denied request: "
	secrets.Note(parse(t, `{"kind":"ValidatingAdmissionPolicy","spec":{"paramKind":{"kind":"Secret"}}}`))
	if got := secrets.Text(denial + "aHVudGVyMg=="); got != denial+Masked {
		t.Errorf("a policy's parameter: got %q", got)
	}
}

func TestErrorKeepsOnlyTheBreaksBetweenErrors(t *testing.T) {
	err := fmt.Errorf("in a\nb: %w", errors.Join(errors.New("c\nd"), errors.New("e")))
	if got, want := Error(err), `in a\nb: c\nd`+"\ne"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
