package manifest

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"

	"github.com/kubeapply/kubeapply/internal/wellknown"
)

// Options are the flags that bear on reading. The zero value does what kubectl does.
type Options struct {
	// Recursive reads the folders inside a folder too, as -R does.
	Recursive bool
	// SkipValidation is --validate=false. kubectl then goes on past a document without a kind,
	// and sends one without an apiVersion. With --validate=strict or warn, either ends the file.
	SkipValidation bool
	// Dump reads what kubectl get prints. Its outputs may follow each other with no "---", and an
	// object with a field "items" is no list. The types of an object's fields are not checked.
	Dump bool
	// Helm reads as Helm reads rendered templates: only YAML, which is split at every "---" that
	// starts a line, whatever follows it. A hook is not checked until it is run.
	Helm bool
	// HelmVersion is Helm's major version, 3 or 4. It settles what becomes of white space at the end
	// of a template: Helm 3 trims it, and Helm 4 keeps it. With zero it is trimmed. The output of helm
	// template and helm get manifest needs no version, as Helm has settled that already.
	HelmVersion int
	// Flux reads as Flux does, which does not check that the value of a label or an annotation is a string.
	Flux bool
	// Compact saves memory on large inputs: an object shares its equal parts with the one before it.
	// The objects must then not be changed. No function of this module changes them.
	Compact bool
}

// Read reads one file's content from r, and uses name in positions.
//
// The error is for a reader that fails. What is wrong with the content is in [Set.Errors].
func Read(name string, r io.Reader, options Options) (*Set, error) {
	if r == nil {
		return nil, errors.New("reading manifests: the reader is nil")
	}
	return newCollector(options).readFiles([]string{name}, func(string) (io.ReadCloser, error) { return io.NopCloser(r), nil })
}

// ReadPath reads a file or a folder, as kubectl's -f does. Of a folder it reads the files whose
// names end in .json, .yaml or .yml, in the order of their names.
//
// The error is for a path that cannot be read, or a folder with no such file.
func ReadPath(name string, options Options) (*Set, error) { return ReadPaths([]string{name}, options) }

// ReadPaths is [ReadPath] for several -f arguments. It notices an object that two of them hold.
func ReadPaths(names []string, options Options) (*Set, error) {
	files := fileSystem{
		open:    func(name string) (fs.File, error) { return os.Open(name) },
		stat:    os.Stat,
		readDir: os.ReadDir,
		join:    filepath.Join,
	}
	return files.read(names, options)
}

// ReadFS is [ReadPath] within fsys.
func ReadFS(fsys fs.FS, name string, options Options) (*Set, error) {
	if fsys == nil {
		return nil, errors.New("reading manifests: the file system is nil")
	}
	files := fileSystem{
		open:    fsys.Open,
		stat:    func(name string) (fs.FileInfo, error) { return fs.Stat(fsys, name) },
		readDir: func(name string) ([]fs.DirEntry, error) { return fs.ReadDir(fsys, name) },
		join:    path.Join,
	}
	return files.read([]string{name}, options)
}

// fileSystem covers both an fs.FS and the operating system's paths, which no fs.FS can spell.
type fileSystem struct {
	open    func(name string) (fs.File, error)
	stat    func(name string) (fs.FileInfo, error)
	readDir func(name string) ([]fs.DirEntry, error)
	join    func(parts ...string) string
}

func (f fileSystem) read(names []string, options Options) (*Set, error) {
	var files []string
	for _, name := range names {
		found, err := f.expand(name, options.Recursive)
		if err != nil {
			return nil, fmt.Errorf("reading manifests: %w", err)
		}
		files = append(files, found...)
	}
	if len(files) == 0 {
		return nil, fmt.Errorf("reading manifests: %q holds no .json, .yaml or .yml file (folders inside it are read only on request, as with -R)", names)
	}
	return newCollector(options).readFiles(files, func(name string) (io.ReadCloser, error) { return f.open(name) })
}

// expand returns the files that name stands for. A file that is named outright may have any extension.
func (f fileSystem) expand(name string, recursive bool) ([]string, error) {
	info, err := f.stat(name)
	if err != nil {
		return nil, err
	}
	if !info.IsDir() {
		return []string{name}, nil
	}
	return f.list(name, recursive)
}

func (f fileSystem) list(folder string, recursive bool) ([]string, error) {
	entries, err := f.readDir(folder)
	if err != nil {
		return nil, err
	}
	var files []string
	for _, entry := range entries {
		name := f.join(folder, entry.Name())
		switch {
		case entry.IsDir() && recursive:
			inner, err := f.list(name, true)
			if err != nil {
				return nil, err
			}
			files = append(files, inner...)
		case !entry.IsDir() && wellknown.IsManifestFile(entry.Name()):
			files = append(files, name)
		}
	}
	return files, nil
}
