package transcript

import (
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/wholefile"
)

// Format is the newest form of a stored transcript. A file that names none has the first.
const Format = 1

// File is a stored transcript: a golden file, or a recording of a real server.
type File struct {
	// Kubernetes is the version of the real server that was recorded. It is empty in a golden file.
	Kubernetes string
	Steps      []map[string]any
}

// PathFor returns where the transcript of the scenario at a path is stored.
func PathFor(scenario string) string {
	return strings.TrimSuffix(scenario, filepath.Ext(scenario)) + ".json"
}

// Parse reads a stored transcript. It ignores keys that it does not know.
func Parse(data []byte) (*File, error) {
	parsed, err := object.ParseJSON(data)
	if err != nil {
		return nil, fmt.Errorf("not a transcript: %w", err)
	}
	root := object.AsMap(parsed)
	switch format := root.Int("format"); {
	case format > Format:
		return nil, fmt.Errorf("the transcript has format %d and this kubeapply reads up to %d: upgrade kubeapply", format, Format)
	case format < 1 && root.Has("format"):
		return nil, errors.New(`not a transcript: "format" must be a number from 1 on`)
	case root.Has("kubernetes") && root.String("kubernetes") == "":
		return nil, errors.New(`not a transcript: "kubernetes" must be a server's version`)
	case root.List("steps") == nil:
		return nil, errors.New(`not a transcript: it has no list "steps"`)
	}
	file := &File{Kubernetes: root.String("kubernetes")}
	for i, step := range root.Maps("steps") {
		if err := checkStep(step); err != nil {
			return nil, fmt.Errorf("not a transcript: step %d: %w", i+1, err)
		}
		file.Steps = append(file.Steps, step)
	}
	return file, nil
}

// checkStep keeps a part of the wrong shape from passing as an empty one.
func checkStep(step object.Map) error {
	if _, ok := step["ok"].(bool); !ok {
		return errors.New(`"ok" must be true or false`)
	}
	for _, part := range []string{"written", "deleted", "returned", "patches", "output", "errors"} {
		if step.Has(part) && step.List(part) == nil {
			return fmt.Errorf("%q must be a list", part)
		}
	}
	return nil
}

// Write stores the file. It takes the place of an old one only once it is whole.
func (f *File) Write(path string, given Given) error {
	return wholefile.WriteBytes(path, 0o644, f.text(given))
}

// text has objects in normal form, so that it is the same on each run.
func (f *File) text(given Given) []byte {
	steps := make([]map[string]any, len(f.Steps))
	for i, step := range f.Steps {
		steps[i] = object.CopyMap(step)
		for _, part := range []string{"written", "returned"} {
			objects := object.Map(steps[i]).List(part)
			for j, obj := range objects {
				objects[j] = given.Normal(object.AsMap(obj))
			}
		}
	}
	return encode(struct {
		Format     int              `json:"format"`
		Kubernetes string           `json:"kubernetes,omitempty"`
		Steps      []map[string]any `json:"steps"`
	}{Format, f.Kubernetes, steps}, " ")
}

// StepOf turns a Go value whose JSON is a step into that step.
func StepOf(value any) (map[string]any, error) {
	data, err := json.Marshal(value)
	if err != nil {
		return nil, err
	}
	step, err := object.ParseJSON(data)
	return object.AsMap(step), err
}
