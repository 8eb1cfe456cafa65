package schema

import "testing"

func TestMeant(t *testing.T) {
	container := &Type{Fields: map[string]*Field{"livenessProbe": nil, "ports": nil, "image": nil, "tty": nil, "hostIP": nil, "hostIPs": nil}}
	for name, want := range map[string]string{
		"livenesProbe": "livenessProbe", "LivenessProbe": "livenessProbe", "port": "ports", "images": "image", "imgae": "image",
		"imoge": "image", "hostips": "hostIPs", "try": "", "liveProbe": "", "": "",
	} {
		if got := container.Meant(name); got != want {
			t.Errorf("%q is taken for %q, want %q", name, got, want)
		}
	}
}
