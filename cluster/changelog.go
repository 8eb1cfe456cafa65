package cluster

import (
	"sort"

	"github.com/google/btree"

	"github.com/kubeapply/kubeapply/internal/inside"
	"github.com/kubeapply/kubeapply/internal/object"
)

// The log forgets its oldest changes beyond either limit. It copies no object, so only those that
// were replaced or deleted cost memory.
const (
	maxLoggedChanges = 10_000
	maxReplacedBytes = 8 << 20
)

// changeLog holds the latest changes. It is a tree so that forks share it.
type changeLog struct {
	entries *btree.BTreeG[*logEntry]
	// end is the position of the next change.
	end           inside.Position
	replacedBytes int
	// oldest is the least revision after which every change is still here, and newest that of the last change.
	oldest, newest uint64
	// leaps is set for a copy of a real cluster, whose revision also moves when it learns of an object.
	leaps bool
}

type logEntry struct {
	inside.Change
	// old and next are the records behind the change. old may be nil.
	old, next *record
	// follows is the revision of the entry before. A load may leap far beyond that.
	follows       uint64
	position      inside.Position
	replacedBytes int
}

func newChangeLog() changeLog {
	return changeLog{entries: btree.NewG(treeDegree, func(a, b *logEntry) bool { return a.position < b.position })}
}

func (l *changeLog) add(change inside.Change, old, next *record) {
	entry := &logEntry{change, old, next, l.newest, l.end, object.LeastSize(map[string]any(change.Old))}
	l.entries.ReplaceOrInsert(entry)
	l.end++
	l.newest = change.Revision
	l.replacedBytes += entry.replacedBytes
	for l.entries.Len() > maxLoggedChanges || l.replacedBytes > maxReplacedBytes {
		forgotten, _ := l.entries.DeleteMin()
		l.replacedBytes -= forgotten.replacedBytes
		l.oldest = forgotten.Revision
	}
}

// start is the position of the first change that is not forgotten.
func (l *changeLog) start() inside.Position { return l.end - inside.Position(l.entries.Len()) }

// from returns the entries from a position on, or false if some of them are forgotten.
func (l *changeLog) from(position inside.Position) (entries []*logEntry, complete bool) {
	if position > l.end || position < l.start() {
		return nil, false
	}
	return ascendWhile(l.entries, &logEntry{position: position}, func(*logEntry) bool { return true }), true
}

// since is [changeLog.from] for other packages.
func (l *changeLog) since(position inside.Position) (changes []inside.Change, complete bool) {
	entries, complete := l.from(position)
	for _, entry := range entries {
		changes = append(changes, entry.Change)
	}
	return changes, complete
}

// after returns the entries that came after a revision. It returns false if some of them are
// forgotten, or if the revision is from the past of a dump, which this cluster never saw.
func (l *changeLog) after(revision uint64) (entries []*logEntry, complete bool) {
	if revision < l.oldest {
		return nil, false
	}
	earlier := sort.Search(l.entries.Len(), func(i int) bool {
		entry, _ := l.entries.Get(&logEntry{position: l.start() + inside.Position(i)})
		return entry.Revision > revision
	})
	entries, _ = l.from(l.start() + inside.Position(earlier))
	if len(entries) > 0 && entries[0].follows != revision && !l.leaps {
		return nil, false
	}
	return entries, true
}
