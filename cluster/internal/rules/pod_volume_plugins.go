package rules

import (
	"math"
	"slices"
	"strings"
)

// validatePluginSource checks that the source of a storage plugin has what it cannot do without.
func validatePluginSource(name string, source node) {
	source.needAll(map[string][]string{
		"awsElasticBlockStore": {"volumeID"},
		"azureDisk":            {"diskName", "diskURI"},
		"azureFile":            {"secretName", "shareName"},
		"cephfs":               {"monitors"},
		"cinder":               {"volumeID"},
		"flexVolume":           {"driver"},
		"gcePersistentDisk":    {"pdName"},
		"gitRepo":              {"repository"},
		"glusterfs":            {"endpoints", "path"},
		"iscsi":                {"targetPortal", "iqn"},
		"nfs":                  {"server", "path"},
		"photonPersistentDisk": {"pdID"},
		"portworxVolume":       {"volumeID"},
		"quobyte":              {"registry", "volume"},
		"rbd":                  {"monitors", "image"},
		"scaleIO":              {"gateway", "system", "volumeName"},
		"storageos":            {"volumeName"},
		"vsphereVolume":        {"volumePath"},
	}[name]...)
	switch name {
	case "nfs":
		if path := source.at("path"); !strings.HasPrefix(path.text(), "/") {
			path.invalid("has to start with a slash")
		}
	case "azureDisk":
		source.at("kind").among("Dedicated", "Managed", "Shared")
		source.at("cachingMode").among("None", "ReadOnly", "ReadWrite")
	case "cinder", "storageos":
		source.ifSet("secretRef", func(secret node) { secret.at("name").need() })
	case "iscsi":
		validateISCSI(source)
	case "awsElasticBlockStore", "gcePersistentDisk":
		source.at("partition").between(0, math.MaxUint8)
	case "gitRepo":
		source.ifSet("directory", node.relativePath)
	case "fc":
		validateFibreChannel(source)
	case "flocker":
		if source.zero() {
			source.required("needs datasetName or datasetUUID")
		} else if source.has("datasetName") && source.has("datasetUUID") {
			source.invalid("%s", onlyOne("of datasetName and datasetUUID", "datasetName"))
		}
	}
}

func validateFibreChannel(source node) {
	switch targets := source.at("targetWWNs"); {
	case !targets.present() && !source.has("wwids"):
		targets.required("needs targetWWNs or wwids")
	case targets.present() && source.has("wwids"):
		targets.invalid("%s", onlyOne("of targetWWNs and wwids", "wwids"))
	}
	if lun := source.at("lun"); source.has("targetWWNs") && !lun.present() {
		lun.required("targetWWNs needs it")
	}
}

func validateISCSI(source node) {
	qualified := func(name node) {
		if !slices.ContainsFunc([]string{"iqn", "eui", "naa"}, func(format string) bool { return strings.HasPrefix(name.text(), format) }) {
			name.invalid("has to start with iqn, eui or naa")
		}
	}
	if target := source.at("iqn"); !target.zero() {
		qualified(target)
	}
	if source.has("initiatorName") {
		qualified(source.at("initiatorName").spelled(source.path.Child("initiatorname")))
	}
	source.at("lun").between(0, math.MaxUint8)
	if (source.flag("chapAuthDiscovery") || source.flag("chapAuthSession")) && !source.has("secretRef") {
		source.at("secretRef").required("CHAP needs it")
	}
}
