package rules

import (
	"net/netip"

	"k8s.io/apimachinery/pkg/util/validation"
	netutils "k8s.io/utils/net"
)

// parseAddress reads an IP address as the server's older fields do, leading zeros included.
func parseAddress(text string) (netip.Addr, bool) {
	address, ok := netip.AddrFromSlice(netutils.ParseIPSloppy(text))
	return address.Unmap(), ok
}

// parseRange is parseAddress for a CIDR.
func parseRange(text string) (netip.Prefix, bool) {
	_, network, err := netutils.ParseCIDRSloppy(text)
	if err != nil {
		return netip.Prefix{}, false
	}
	prefix, err := netip.ParsePrefix(network.String())
	return prefix, err == nil
}

func familyOf(address netip.Addr) string {
	if address.Is4() {
		return ipv4
	}
	return ipv6
}

// address reports a value that is no IP address.
func (n node) address(w *Write) (netip.Addr, bool) {
	address, ok := parseAddress(n.text())
	if ok {
		n.ipAddress(w)
	} else {
		n.invalid("has to be an IP address, such as 192.0.2.7 or 2001:db8::7")
	}
	return address, ok
}

// routableAddress also reports an address that means something else on each machine.
func (n node) routableAddress(w *Write) {
	address, ok := n.address(w)
	if ok && (address.IsUnspecified() || address.IsLoopback() || address.IsLinkLocalUnicast() || address.IsLinkLocalMulticast()) {
		n.invalid("cannot be an unspecified, loopback or link-local address")
	}
}

// addressRange reports a value that is no CIDR. From 1.36 a new one must also be unambiguous.
func (n node) addressRange(w *Write) (netip.Prefix, bool) {
	prefix, ok := parseRange(n.text())
	if !ok {
		n.invalid("has to be a CIDR, such as 192.0.2.0/24; for one address, end it in /32")
	} else if w.Kind.Minor >= 36 {
		n.grandfathered("range "+n.text(), func() { n.add(validation.IsValidCIDRForLegacyField(n.path, n.text(), true, nil)...) })
	}
	return prefix, ok
}

func (n node) notAnAddress() {
	if _, isAddress := parseAddress(n.text()); isAddress {
		n.invalid("has to be a DNS name and not an IP address")
	}
}
