package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// This file finds what would lead a rehearsed tool past the copy. It catches slips, and is no sandbox.

// detourFlags name another kubeconfig or server, in kubectl, Helm and the tools that follow them.
var detourFlags = []string{"kubeconfig", "kube-config", "kubeconfig-path", "kube-config-path", "kubeconfig-yaml", "server", "kube-apiserver", "master"}

var (
	// shortServer is kubectl's -s, alone or after its switches. Other tools use the letter otherwise.
	shortServer = regexp.MustCompile(`^-[RAwiqt]*s=?(.*)$`)
	address     = regexp.MustCompile(`^(https?://|[\w.-]+:\d+$)`)
	// shellScript is the flag after which a shell takes a script.
	shellScript = regexp.MustCompile(`^-[a-z]*c$`)
	// shellCommand is one command of a script. A separator in quotes, or the & of 2>&1, does not end it.
	shellCommand = regexp.MustCompile(`(?:'[^']*'|"[^"]*"|>&|[^;&|\n])+`)
)

// refuseDetours names the first thing in a command that would send it elsewhere.
func refuseDetours(command []string) error {
	if os.Getenv("HELM_DRIVER") == "sql" {
		return errors.New("HELM_DRIVER=sql is refused: Helm would really write its records to that database")
	}
	for _, words := range commandsIn(command) {
		for i := range words {
			if name := detourAt(words, i); name != "" && !isForContainer(words, i) {
				return fmt.Errorf("the tool's argument %s is refused: it would send the tool past the copy, to a real cluster; "+
					"to choose the cluster that is copied, give --kubeconfig or --context before the --", name)
			}
		}
	}
	return nil
}

// commandsIn returns the words of a command, and those of each command in its script for sh -c.
func commandsIn(command []string) (commands [][]string) {
	var own []string
	for i, argument := range command {
		if i == 0 || !shellScript.MatchString(command[i-1]) || isForContainer(command, i) {
			own = append(own, argument)
			continue
		}
		for _, line := range shellCommand.FindAllString(strings.ReplaceAll(argument, "\\\n", " "), -1) {
			commands = append(commands, strings.FieldsFunc(line, func(r rune) bool { return strings.ContainsRune(" \t\r\n;&|()`'\"", r) }))
		}
	}
	return append(commands, own)
}

// isForContainer reports whether a word follows the -- of a kubectl command that runs the rest in a Pod.
func isForContainer(words []string, i int) bool {
	start := i
	for start >= 0 && !isKubectl(words[start]) {
		start--
	}
	if start < 0 {
		return false
	}
	dash := slices.Index(words[start:i], "--")
	return dash >= 0 && slices.ContainsFunc(words[start:start+dash], func(word string) bool {
		return slices.Contains([]string{"create", "debug", "exec", "run"}, word)
	})
}

// detourAt returns the name of the detour that a word starts, or "". The value may be a secret.
func detourAt(words []string, i int) string {
	name, _, assigns := strings.Cut(words[i], "=")
	flag := strings.ReplaceAll(strings.TrimLeft(name, "-"), "_", "-")
	var previous, next string
	if i > 0 {
		previous = filepath.Base(words[i-1])
	}
	if i+1 < len(words) {
		next = words[i+1]
	}
	switch short := shortServer.FindStringSubmatch(words[i]); {
	case strings.HasPrefix(name, "-") && slices.Contains(detourFlags, flag):
		return name
	case assigns && (name == "KUBECONFIG" || leadsElsewhere(name)):
		return name
	case short != nil && filepath.Base(words[0]) != "curl" && (slices.ContainsFunc(words[:i], isKubectl) || address.MatchString(short[1]) || short[1] == "" && address.MatchString(next)):
		return "-s"
	// Without KUBECONFIG, a tool reads ~/.kube/config.
	case i == 0 && slices.Contains([]string{"sudo", "doas"}, filepath.Base(name)):
		return name
	case previous == "env" && slices.Contains([]string{"-", "-i", "--ignore-environment"}, name):
		return "env " + name
	case name == "KUBECONFIG" && slices.Contains([]string{"-u", "--unset", "unset"}, previous):
		return previous + " " + name
	default:
		return ""
	}
}

func isKubectl(word string) bool {
	return slices.Contains([]string{"kubectl", "oc"}, strings.TrimSuffix(filepath.Base(word), ".exe"))
}
