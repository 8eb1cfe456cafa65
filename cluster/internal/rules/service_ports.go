package rules

import (
	"cmp"
	"fmt"
	"net/http"
	"strconv"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeapply/kubeapply/internal/object"
)

const (
	firstNodePort = 30000
	lastNodePort  = 32767
	// The ports below this one are handed out last, so that manifests can ask for them.
	firstDynamicNodePort = 30086

	otherNodePortsFact = "a node port range other than the default"
)

func nodePortReservation(number int64) string { return "node port " + strconv.FormatInt(number, 10) }

func isUsualNodePort(number int64) bool { return number >= firstNodePort && number <= lastNodePort }

func nodePortReservations(spec serviceSpec) []string {
	var reservations []string
	reserve := func(number int64) {
		if number == 0 {
			return
		}
		reservations = append(reservations, nodePortReservation(number))
		if !isUsualNodePort(number) {
			reservations = append(reservations, otherNodePortsFact)
		}
	}
	if spec.hasNodePorts() {
		for _, port := range spec.Maps("ports") {
			reserve(port.Int("nodePort"))
		}
		reserve(spec.Int("healthCheckNodePort"))
	}
	return reservations
}

// keepNodePorts carries over the node ports that an update leaves out. Ports are matched by name.
func (a *allocation) keepNodePorts() {
	if a.old.hasHealthCheck() && a.spec.hasHealthCheck() && !a.spec.Has("healthCheckNodePort") {
		a.spec.Take(a.old.Map, "healthCheckNodePort")
	}
	if !a.old.allocatesNodePorts() || !a.spec.allocatesNodePorts() {
		return
	}
	before, asked := map[string]int64{}, a.spec.nodePorts()
	for _, port := range a.old.Maps("ports") {
		before[port.String("name")] = port.Int("nodePort")
	}
	for _, port := range a.spec.Maps("ports") {
		if number := before[port.String("name")]; number != 0 && !asked[number] && !port.Has("nodePort") {
			port["nodePort"] = number
		}
	}
}

func (a *allocation) allocateNodePorts() error {
	switch {
	case !a.spec.hasNodePorts():
		return nil
	case a.Old == nil:
		return a.createNodePorts()
	default:
		return a.updateNodePorts()
	}
}

// createNodePorts gives ports of one number the same node port, unless they ask for several.
func (a *allocation) createNodePorts() error {
	asked, given := map[int64]int64{}, map[int64]int64{}
	for _, port := range a.spec.Maps("ports") {
		if asked[port.Int("port")] == 0 {
			asked[port.Int("port")] = port.Int("nodePort")
		}
	}
	for _, item := range a.at.at("ports").items() {
		port := item.fields()
		number, own := port.Int("port"), port.Int("nodePort")
		switch {
		case own == 0 && !a.spec.allocatesNodePorts():
			continue
		case given[number] != 0 && (own == 0 || own == given[number]):
			port["nodePort"] = given[number]
		case own == 0 && asked[number] == 0:
			if err := a.takeAnyNodePort(port, "nodePort"); err != nil {
				return err
			}
		default:
			fillMissing(port, fields{"nodePort": asked[number]})
			if !a.takeNodePort(item.at("nodePort")) {
				return nil
			}
		}
		if given[number] == 0 {
			given[number] = port.Int("nodePort")
		}
	}
	return nil
}

func (a *allocation) updateNodePorts() error {
	ours, seen := a.old.nodePorts(), map[servicePortKey]bool{}
	for _, item := range a.at.at("ports").items() {
		port := item.fields()
		switch number := port.Int("nodePort"); {
		case number == 0 && !a.spec.allocatesNodePorts():
			continue
		case number == 0:
			if err := a.takeAnyNodePort(port, "nodePort"); err != nil {
				return err
			}
		case !ours[number]:
			if ours[number] = true; !a.takeNodePort(item.at("nodePort")) {
				return nil
			}
		}
		key := servicePortKey{port.String("protocol"), port.Int("nodePort")}
		if seen[key] {
			return &apierrors.StatusError{ErrStatus: metav1.Status{
				Status: metav1.StatusFailure, Code: http.StatusInternalServerError,
				Message: fmt.Sprintf("Service %q: %s: an earlier port has node port %d too; give each port its own name and node port",
					a.Object.String("metadata", "name"), item.path, key.number),
			}}
		}
		seen[key] = true
	}
	return nil
}

type servicePortKey struct {
	protocol string
	number   int64
}

func (a *allocation) allocateHealthCheck() error {
	if !a.spec.hasHealthCheck() || a.old.hasHealthCheck() {
		return nil
	}
	number := a.spec.Int("healthCheckNodePort")
	if number == 0 {
		return a.takeAnyNodePort(a.spec.Map, "healthCheckNodePort")
	}
	if problem := a.nodePortProblem(number); problem != "" {
		return apierrors.NewInternalError(fmt.Errorf("spec.healthCheckNodePort of Service %q: %d %s", a.Object.String("metadata", "name"), number, problem))
	}
	return nil
}

func (a *allocation) takeNodePort(at node) bool {
	problem := a.nodePortProblem(at.number())
	if problem != "" {
		at.invalid("%s", problem)
	}
	return problem == ""
}

// nodePortProblem reserves a port that a manifest asks for, or says why it cannot.
func (a *allocation) nodePortProblem(number int64) string {
	a.LearnServices(true)
	switch {
	case !isUsualNodePort(number) && !a.attested(otherNodePortsFact) && a.DryRun:
		a.Warn(fmt.Sprintf("node port %d is outside %d-%d; %s", number, firstNodePort, lastNodePort, passesDryRun))
	case !isUsualNodePort(number) && !a.attested(otherNodePortsFact):
		return fmt.Sprintf("is outside %d-%d, which is taken to be the cluster's range; if the cluster has another, load a Service with a port in it", firstNodePort, lastNodePort)
	case !a.take(nodePortReservation(number)):
		return "is in use by " + a.holderOf(nodePortReservation(number))
	case !isUsualNodePort(number):
		a.Warn(fmt.Sprintf("whether node port %d is in the cluster's range is not checked", number))
	}
	a.highestPort = max(a.highestPort, number)
	return ""
}

func (a *allocation) takeAnyNodePort(holder object.Map, name string) error {
	if a.DryRun { // the server makes a number up, free or not
		a.highestPort = cmp.Or(a.highestPort, lastNodePort+1) + 1
		holder[name], a.taken[nodePortReservation(a.highestPort)] = a.highestPort, true
		return nil
	}
	asked := a.spec.nodePorts()
	asked[a.spec.Int("healthCheckNodePort")] = true
	from := func(first, last int) bool {
		return a.probe(last-first+1, func(slot int) bool {
			number := int64(first + slot)
			if asked[number] || !a.take(nodePortReservation(number)) {
				return false
			}
			holder[name] = number
			return true
		})
	}
	if from(firstDynamicNodePort, lastNodePort) || from(firstNodePort, firstDynamicNodePort-1) {
		return nil
	}
	return apierrors.NewInternalError(fmt.Errorf("no node port in %d-%d is left for Service %q", firstNodePort, lastNodePort, a.Object.String("metadata", "name")))
}
