package generate

import (
	"encoding/json"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/kubeapply/kubeapply/applyset"
	"github.com/kubeapply/kubeapply/fixtures"
	"github.com/kubeapply/kubeapply/internal/object"
)

const (
	maxGrown         = 8
	maxRefusedInARow = 2
	clientSideName   = "kubectl-client-side-apply"
)

// Script gives the turns of a [Case] or of an episode, and then nil.
type Script interface {
	Next(Reader) (*Turn, error)
}

// Case is one object and the turns taken on it. Each turn is made from what the server holds.
type Case struct {
	// Kind is as in "Deployment.apps", or [Custom].
	Kind string

	g      *Generator
	family *family
	turns  int
	// refused counts the turns since the last that was accepted.
	refused int
	// crd is nil for a built-in kind, and until the server has accepted one.
	crd object.Map
	// whole is the last manifest that could create the object, and declared each applier's last.
	whole    declared
	declared map[string]declared
}

// Turn is a step, and what to remember if it is accepted.
type Turn struct {
	Step fixtures.Step
	// Accepted is called once the server has accepted the step.
	Accepted func()
}

// Reader gives the object as the server holds it, or nil.
type Reader func(fixtures.Target) (object.Map, error)

// Next gives nil when the case is over.
func (c *Case) Next(read Reader) (*Turn, error) {
	// Most of some kinds is immutable, and a new object shows more of those than another refusal.
	if c.turns == 0 || c.refused >= maxRefusedInARow && c.whole.kind != nil && c.Kind != Custom {
		return nil, nil
	}
	c.turns, c.refused = c.turns-1, c.refused+1
	turn, err := c.next(read)
	if err != nil {
		return nil, err
	}
	return then(turn, func() { c.refused = 0 }), nil
}

func (c *Case) next(read Reader) (*Turn, error) {
	if c.Kind == Custom && (c.crd == nil || c.g.chance(3)) {
		return c.defineCRD(), nil
	}
	k := pick(c.g.random, c.family.versions)
	if c.whole.kind != nil && c.g.chance(70) {
		k = c.current(c.whole).kind
	}
	stored, err := read(k.target())
	switch {
	case err != nil:
		return nil, err
	case stored == nil || c.whole.kind == nil:
		return c.create(k), nil
	default:
		return c.change(declared{k, portable(stored)}), nil
	}
}

// current moves a manifest to the kind that its version has now, since a CRD may have changed.
func (c *Case) current(d declared) declared {
	d = d.clone()
	d.kind = c.family.versions[max(0, slices.IndexFunc(c.family.versions, func(k *kind) bool { return k.apiVersion == d.kind.apiVersion }))]
	d.content["apiVersion"] = d.kind.apiVersion
	return d
}

func (k *kind) target() fixtures.Target {
	return fixtures.Target{APIVersion: k.apiVersion, Kind: k.name, Namespace: k.base.String("metadata", "namespace"), Name: k.base.String("metadata", "name")}
}

func (c *Case) create(k *kind) *Turn {
	g, f := c.g, c.family
	d := declared{k, k.base}
	if len(f.grown) > 0 && g.chance(80) {
		d = pick(g.random, f.grown)
	}
	changes := 1 + g.random.IntN(3-min(2, c.refused-1))
	if len(k.traits) > 0 { // which have changed it already
		changes = g.random.IntN(2)
	}
	d = c.mutated(c.current(d), mainPart, changes)
	if k.status && g.chance(10) {
		d = c.mutated(d, statusPart, 1)
	}
	var turn *Turn
	switch roll := g.random.IntN(100); {
	case roll < 50:
		turn = c.serverSide(d, c.applier(), mainPart)
	case roll < 80:
		turn = c.clientSide(d)
	case roll < 97:
		turn = c.turn(fixtures.Step{Op: fixtures.Create, Manifest: text(d.content), SaveConfig: g.chance(30)}, d, mainPart)
	default:
		turn = c.turn(fixtures.Step{Op: fixtures.Replace, Manifest: text(d.content)}, d, mainPart)
	}
	return then(turn, func() {
		c.whole = d
		f.grown = append(f.grown[max(0, len(f.grown)-maxGrown+1):], d)
	})
}

func (c *Case) change(live declared) *Turn {
	g, k := c.g, live.kind
	switch roll := g.random.IntN(100); {
	case roll < 16 && k.status:
		return c.writeStatus(live)
	case roll >= 16 && roll < 23 && k.scale:
		return c.scale(live)
	case roll >= 23 && roll < 27:
		return &Turn{Step: fixtures.Step{Op: fixtures.Delete, Target: k.target()}, Accepted: func() { clear(c.declared) }}
	}
	changes := pick(g.random, []int{0, 1, 1, 1, 1, 1, 2, 2})
	switch roll := g.random.IntN(100); {
	case roll < 42:
		manager := c.applier()
		return c.serverSide(c.mutated(c.manifestOf(manager, live), mainPart, changes), manager, mainPart)
	case roll < 62:
		d := c.mutated(c.current(c.whole), mainPart, changes)
		return then(c.clientSide(d), func() { c.whole = d })
	case roll < 72:
		d := c.mutated(pick(g.random, []declared{live, c.current(c.whole)}), mainPart, changes)
		return c.turn(fixtures.Step{Op: fixtures.Replace, Manifest: text(d.content), Manager: c.updater()}, d, mainPart)
	default:
		return c.patch(live, mainPart, max(1, changes))
	}
}

// manifestOf gives a server-side applier its last manifest, the whole one, or a share of the object.
func (c *Case) manifestOf(manager string, live declared) declared {
	if last, found := c.declared[manager]; found && c.g.chance(75) {
		return c.current(last)
	}
	if c.g.chance(50) {
		return c.current(c.whole)
	}
	return c.shareOf(live, mainPart)
}

func (c *Case) shareOf(live declared, where part) declared {
	k := live.kind
	content := object.Map{}
	for _, field := range sortedKeys(live.content) {
		if k.holds(where, field) && c.g.chance(85) {
			content[field] = c.g.share(live.content[field], k.root.child(field), nil)
		}
	}
	for _, path := range [][]string{{"apiVersion"}, {"kind"}, {"metadata", "name"}, {"metadata", "namespace"}} {
		content.Take(k.base, path...)
	}
	return declared{k, content}
}

func (c *Case) writeStatus(live declared) *Turn {
	changes := 1 + c.g.random.IntN(2)
	if c.g.chance(60) {
		return c.patch(live, statusPart, changes)
	}
	manager := c.applier()
	d := c.shareOf(live, statusPart)
	if last, found := c.declared[manager+"status"]; found && c.g.chance(70) {
		d = c.current(last)
	}
	if c.g.chance(15) { // what a write to status must ignore
		d = c.mutated(d, mainPart, 1)
	}
	return c.serverSide(c.mutated(d, statusPart, changes), manager, statusPart)
}

func (c *Case) scale(live declared) *Turn {
	replicas := c.g.random.Int64N(6)
	step := fixtures.Step{Op: fixtures.Scale, Target: live.kind.target(), Replicas: int(replicas), Manager: c.updater()}
	if c.g.chance(30) {
		step.Op, step.Replicas, step.Subresource, step.PatchType = fixtures.Patch, 0, "scale", "merge"
		step.Patch = jsonText(map[string]any{"spec": map[string]any{"replicas": replicas}})
	}
	return &Turn{Step: step, Accepted: func() {}}
}

func (c *Case) patch(live declared, where part, changes int) *Turn {
	d := c.mutated(live, where, changes)
	if live.kind.status && c.g.chance(10) { // the other part, which must be ignored
		d = c.mutated(d, !where, 1)
	}
	step := fixtures.Step{Op: fixtures.Patch, Target: live.kind.target(), Manager: c.updater(), Subresource: where.subresource()}
	switch roll := c.g.random.IntN(100); {
	case roll < 40 && c.Kind != Custom || roll < 1:
		step.PatchType, step.Patch = "strategic", jsonText(c.g.strategicPatch(live.content, d.content, live.kind.root))
	case roll < 72:
		step.PatchType, step.Patch = "merge", jsonText(mergePatch(live.content, d.content))
	default:
		step.PatchType, step.Patch = "json", jsonText(jsonPatch("", map[string]any(live.content), map[string]any(d.content)))
	}
	return c.turn(step, d, where)
}

func (c *Case) serverSide(d declared, manager string, where part) *Turn {
	step := fixtures.Step{
		Op: fixtures.Apply, Manifest: text(d.content), ServerSide: fixtures.On,
		Manager: manager, ForceConflicts: c.g.chance(60), Subresource: where.subresource(),
	}
	return then(c.turn(step, d, where), func() { c.declared[manager+where.subresource()] = d })
}

func (c *Case) clientSide(d declared) *Turn {
	return c.turn(fixtures.Step{Op: fixtures.Apply, Manifest: text(d.content)}, d, mainPart)
}

func (c *Case) turn(step fixtures.Step, d declared, where part) *Turn {
	if step.Op != fixtures.Patch && c.g.chance(10) {
		step.Validate = pick(c.g.random, []applyset.Validation{applyset.ValidateWarn, applyset.ValidateIgnore})
	}
	if step.Op != fixtures.Patch && c.g.chance(4) {
		step.DryRun = "server"
	}
	return &Turn{Step: step, Accepted: func() { c.g.coverage.note(d.kind, where, d.content) }}
}

func then(turn *Turn, remember func()) *Turn {
	first := turn.Accepted
	turn.Accepted = func() { first(); remember() }
	return turn
}

func (c *Case) mutated(d declared, where part, changes int) declared {
	changed := d.clone()
	for range changes {
		c.g.mutate(changed.content, d.kind, where)
	}
	changed.content.Take(d.content, "metadata", "name")
	changed.content.Take(d.content, "metadata", "namespace")
	return changed
}

func (c *Case) applier() string {
	return pick(c.g.random, []string{"kubectl", "one", "one", "two", "two"})
}

// updater is sometimes an applier's name, since a manager has an entry for each operation.
func (c *Case) updater() string {
	return pick(c.g.random, []string{"", "", "controller", "controller", "one", clientSideName})
}

func (p part) subresource() string {
	if p == statusPart {
		return "status"
	}
	return ""
}

// portable gives a stored object without what the server made up, which the other side would not share.
func portable(stored object.Map) object.Map {
	content := object.Map(Given().Normal(stored))
	for _, field := range []string{"managedFields", "generation", "deletionGracePeriodSeconds"} {
		content.Remove("metadata", field)
	}
	return object.AsMap(withoutPlaceholders(map[string]any(content)))
}

func withoutPlaceholders(value any) any {
	isPlaceholder := func(value any) bool {
		text, _ := value.(string)
		return strings.HasPrefix(text, "<") && strings.HasSuffix(text, ">")
	}
	switch value := value.(type) {
	case map[string]any:
		for key, item := range value {
			if list, _ := item.([]any); isPlaceholder(item) || slices.ContainsFunc(list, isPlaceholder) {
				delete(value, key)
			} else {
				withoutPlaceholders(item)
			}
		}
	case []any:
		for _, item := range value {
			withoutPlaceholders(item)
		}
	}
	return value
}

// text and jsonText take normal content, which always encodes.
func text(content object.Map) string {
	data, _ := yaml.Marshal(content)
	return string(data)
}

func jsonText(content any) string {
	data, _ := json.Marshal(content)
	return string(data)
}
