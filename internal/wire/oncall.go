package wire

import (
	"fmt"
	"net/netip"
	"strings"
	"time"
)

// These are on the admin door too. They take a WhyRequest, a BansRequest and a BlockRequest. With a token
// of its own, GET BansPath on HTTPPort answers with the addresses of a BansResponse.
const (
	WhyPath   = "/v1/why"
	BansPath  = "/v1/bans"
	BlockPath = "/v1/block"
)

const (
	// MaxBlock is the longest that a network can be blocked.
	MaxBlock = 30 * 24 * time.Hour
	// MaxBlocks bounds the blocks of an enforcer, MaxBlocksAtOnce those of a request, and MaxShownBlocks those in a report.
	MaxBlocks, MaxBlocksAtOnce, MaxShownBlocks = 10_000, 500, 32
	// MaxSignature bounds each field of a Signature, in bytes.
	MaxSignature = 256
)

// Signature says who made a pass or a block, and why. The enforcer takes the caller's word for both.
type Signature struct {
	By     string `json:"by,omitempty"`
	Reason string `json:"reason,omitempty"`
}

// Block answers 403 to a network until it expires.
type Block struct {
	Network netip.Prefix `json:"network"`
	Since   time.Time    `json:"since"`
	Until   time.Time    `json:"until"`
	Signature
}

// BlockSummary is what a pod's report tells of its blocks.
type BlockSummary struct {
	Count int `json:"count"`
	// Newest has at most MaxShownBlocks, the newest first.
	Newest []Block `json:"newest"`
}

// ParseNetwork reads an address or a CIDR. IPv4 that is written as IPv6 comes back as IPv4.
func ParseNetwork(text string) (netip.Prefix, error) {
	network, err := netip.ParsePrefix(text)
	if addr, notAddr := netip.ParseAddr(text); notAddr == nil && !strings.Contains(text, "%") {
		network, err = netip.PrefixFrom(addr, addr.BitLen()), nil
	}
	if err != nil {
		return network, fmt.Errorf("%.64q is not an address or a network such as 203.0.113.0/24", text)
	}
	if network.Addr().Is4In6() && network.Bits() < 96 { // masking would leave none of the address
		return netip.Prefix{}, fmt.Errorf("%s is IPv4 written as IPv6, whose length counts from 96; write it as IPv4, such as 203.0.113.0/24", network)
	}
	return CanonicalNetwork(network), nil
}

// CanonicalNetwork spells a network without host bits, and IPv4 as IPv4.
func CanonicalNetwork(network netip.Prefix) netip.Prefix {
	if network = network.Masked(); network.Addr().Is4In6() {
		return netip.PrefixFrom(network.Addr().Unmap(), network.Bits()-96)
	}
	return network
}

// BlockRequest blocks networks, or ends their blocks.
type BlockRequest struct {
	// Networks are as ParseNetwork reads them.
	Networks []string `json:"networks"`
	// ForMs is for how long. Zero ends the blocks of exactly these networks.
	ForMs int64 `json:"forMs,omitempty"`
	// Force takes a network that is very wide, or that may hold a trusted proxy.
	Force bool `json:"force,omitempty"`
	// DryRun checks the request, and changes nothing.
	DryRun bool `json:"dryRun,omitempty"`
	Signature
}

// BlockResponse is the state after a BlockRequest.
type BlockResponse struct {
	// Blocks are those that hold all of one of the request's networks.
	Blocks  []Block        `json:"blocks"`
	Revoked []netip.Prefix `json:"revoked,omitempty"`
}

// BansRequest asks for an enforcer's bans, blocks and passes.
type BansRequest struct {
	// Policy, if set, narrows the bans and passes to those of "<namespace>/<name>".
	Policy string `json:"policy,omitempty"`
}

// BansResponse has the newest of each kind first.
type BansResponse struct {
	Bans   []BannedKey  `json:"bans"`
	Blocks []Block      `json:"blocks"`
	Passes []PolicyPass `json:"passes"`
	// Overflowed names the policies that have more bans than are listed.
	Overflowed []string `json:"overflowed,omitempty"`
}

// BannedKey is a ban that is in force.
type BannedKey struct {
	Policy string `json:"policy"`
	Limit  string `json:"limit"`
	// Key is the key as status shows it.
	Key   string    `json:"key,omitempty"`
	Since time.Time `json:"since"`
	Until time.Time `json:"until"`
	// Network is set if the ban can go on a CDN's list of addresses. Otherwise NoNetwork says why it cannot.
	Network   netip.Prefix `json:"network,omitzero"`
	NoNetwork string       `json:"noNetwork,omitempty"`
}

// PolicyPass is a pass beside its policy.
type PolicyPass struct {
	Policy string `json:"policy"`
	Pass
}

// WhyRequest asks what holds a client back.
type WhyRequest struct {
	// Key is a consumer's name, an API key, an address, one part of a key, or a key as status shows it.
	Key string `json:"key"`
}

// WhyResponse is one pod's answer. Its figures of denials are its own, and the rest is the same on all pods.
type WhyResponse struct {
	Holds  []Hold       `json:"holds"`
	Blocks []Block      `json:"blocks,omitempty"`
	Passes []PolicyPass `json:"passes,omitempty"`
	// StoreError is set if the store did not answer, so that only the pod's record speaks.
	StoreError string `json:"storeError,omitempty"`
}

// Hold is something in a policy that holds a key back, or lately did.
type Hold struct {
	// ID is the same on every pod.
	ID     string `json:"id"`
	Policy string `json:"policy"`
	// Limit is empty if the policy as a whole refuses.
	Limit string `json:"limit,omitempty"`
	// Key is the key as status shows it.
	Key   string    `json:"key"`
	State HoldState `json:"state"`
	// Shared says that the counter is everyone's, so its denials may have been those of others.
	Shared bool `json:"shared,omitempty"`
	// Message is that of a refusal.
	Message string `json:"message,omitempty"`
	// Since is when the ban or this run of denials began, if that is known. Until is when a request fits again, if time is enough.
	Since      time.Time `json:"since,omitzero"`
	Until      time.Time `json:"until,omitzero"`
	Denials    int64     `json:"denials"`
	LastDenied time.Time `json:"lastDenied,omitzero"`
}

// HoldState says how a key is held back.
type HoldState string

// The states of a hold.
const (
	HoldBanned HoldState = "Banned"
	// HoldSpent: the allowance is used up.
	HoldSpent HoldState = "Spent"
	// HoldThrottled: the key keeps running into a limit that soon has room again.
	HoldThrottled HoldState = "Throttled"
	// HoldNeverFits: the limit is zero, or below the request's cost.
	HoldNeverFits HoldState = "NeverFits"
	// HoldRefused: the request was turned away before any counter was asked.
	HoldRefused HoldState = "Refused"
	// HoldUnknown: the key was denied, and the store cannot say whether it still is.
	HoldUnknown HoldState = "Unknown"
	// HoldEnded: the key was denied, and has room again or a pass.
	HoldEnded HoldState = "Ended"
)
