package rules

import (
	"math"
	"net"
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
		validateAzureDisk(source)
	case "azureFile":
		source.ifSet("secretNamespace", func(namespace node) { namespace.need() })
	case "glusterfs":
		source.ifSet("endpointsNamespace", node.dnsLabel)
	case "quobyte":
		validateQuobyte(source)
	case "flexVolume":
		validateFlexOptions(source.at("options"))
	case "storageos":
		if !source.at("volumeName").zero() {
			source.at("volumeName").dnsLabel()
		}
		source.ifSet("volumeNamespace", node.dnsLabel)
		fallthrough
	case "cinder":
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
		if dataset := source.at("datasetName"); strings.Contains(dataset.text(), "/") {
			dataset.invalid("cannot have a slash")
		}
	}
}

func validateAzureDisk(source node) {
	source.at("kind").among("Dedicated", "Managed", "Shared")
	source.at("cachingMode").among("None", "ReadOnly", "ReadWrite")
	prefix := "https://"
	if source.str("kind") == "Managed" {
		prefix = "/subscriptions/"
	}
	if uri := source.at("diskURI"); source.has("kind") && !strings.HasPrefix(uri.text(), prefix) {
		uri.oneOf(prefix + "...")
	}
}

func validateQuobyte(source node) {
	const longestTenant = 64
	switch registry := source.at("registry"); {
	case registry.zero():
	case len(source.str("tenant")) > longestTenant:
		source.at("tenant").required("has to be a UUID of at most 64 characters")
	default:
		for address := range strings.SplitSeq(registry.text(), ",") {
			if _, _, err := net.SplitHostPort(address); err != nil {
				registry.invalid("has to be host:port, or several of those with commas between them")
			}
		}
	}
}

func validateFlexOptions(options node) {
	for _, key := range options.keys() {
		domain, _, _ := strings.Cut("."+strings.ToLower(key), "/")
		if strings.HasSuffix(domain, ".kubernetes.io") || strings.HasSuffix(domain, ".k8s.io") {
			options.key(key).holding(key).invalid("the domains kubernetes.io and k8s.io are reserved")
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
	} else if source.has("targetWWNs") {
		lun.between(0, math.MaxUint8)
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
