package v1alpha1

// LLM says what calls to language models cost, for limits that have a unit or a budget.
//
// +kubebuilder:validation:XValidation:rule="!has(self.prices) || !has(self.pricesFrom)",message="pricesFrom takes the place of prices: remove one of them",fieldPath=".pricesFrom"
type LLM struct {
	// prices lists what a million tokens of each model cost. All prices must be in
	// the same currency. A call is priced by the first entry that matches it.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=1000
	Prices []Price `json:"prices,omitempty"`

	// pricesFrom names a ConfigMap in this namespace whose key "prices" holds the
	// price list in YAML. Set it instead of prices.
	// +optional
	PricesFrom *LocalRef `json:"pricesFrom,omitempty"`

	// whenUnpriced says what a limit with a budget does with a call to a model
	// that has no price. Deny, the default, answers 403. HighestPrice charges each
	// kind of token at the highest price in the list for that kind.
	// +optional
	WhenUnpriced WhenUnpriced `json:"whenUnpriced,omitempty"`

	// deposit says how much a call is charged up front, before its usage is known.
	// Estimate, the default, charges the likely input and the most output that the
	// call allows. WorstCase charges an upper bound, so that text calls cannot
	// overdraw a budget. WorstCase also refuses calls whose cost has no upper
	// bound.
	// +optional
	Deposit Deposit `json:"deposit,omitempty"`

	// maxOutputTokens is the output that the deposit assumes for a call that sets
	// no cap of its own. With deposit: WorstCase, Headgate also writes this cap
	// into the call. The default is 4096.
	// +optional
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=10000000
	MaxOutputTokens *int64 `json:"maxOutputTokens,omitempty"`

	// chatOutputCap is the request field that caps the output of a chat completion
	// on your model server. It is used with deposit: WorstCase. The default is
	// max_completion_tokens. Set max_tokens for Ollama and other compatible
	// servers that ignore the default field.
	// +optional
	// +kubebuilder:validation:Enum=max_completion_tokens;max_tokens
	ChatOutputCap string `json:"chatOutputCap,omitempty"`
}

// Price is what a million tokens of some models cost.
type Price struct {
	// model is the name of the model, in any letter case. A * matches any text, as
	// in "large-*".
	// +required
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=256
	Model string `json:"model"`

	// minInputTokens restricts this entry to calls with at least this many input
	// tokens. Put the entry before the model's usual one. By default, the entry
	// applies to calls of any size.
	// +optional
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=1000000000000
	MinInputTokens int64 `json:"minInputTokens,omitempty"`

	// input is the price of input that is neither read from a cache nor written to
	// one.
	// +required
	Input Money `json:"input"`

	// cachedInput is the price of input that is read from a cache. It defaults to
	// the input price.
	// +optional
	CachedInput Money `json:"cachedInput,omitempty"`

	// cacheWrite is the price of input that is written to a cache. It defaults to
	// the input price.
	// +optional
	CacheWrite Money `json:"cacheWrite,omitempty"`

	// output is the price of output, including reasoning. It defaults to the input
	// price.
	// +optional
	Output Money `json:"output,omitempty"`
}

// Money is a decimal number in quotes, such as "2.50", from 0 to 1000000 and with up to six decimals.
//
// +kubebuilder:validation:MaxLength=14
// +kubebuilder:validation:Pattern=`^([0-9]{1,6}(\.[0-9]{1,6})?|1000000(\.0{1,6})?)$`
type Money string

// Unit is what a limit counts.
//
// +kubebuilder:validation:Enum=Requests;Tokens;InputTokens;OutputTokens
type Unit string

// The units.
const (
	UnitRequests     Unit = "Requests"
	UnitTokens       Unit = "Tokens"
	UnitInputTokens  Unit = "InputTokens"
	UnitOutputTokens Unit = "OutputTokens"
)

// WhenUnpriced is what a budget does with a call to a model that has no price.
//
// +kubebuilder:validation:Enum=Deny;HighestPrice
type WhenUnpriced string

// The answers to a model without a price.
const (
	WhenUnpricedDeny         WhenUnpriced = "Deny"
	WhenUnpricedHighestPrice WhenUnpriced = "HighestPrice"
)

// Deposit is a way to charge a call before its usage is known.
//
// +kubebuilder:validation:Enum=Estimate;WorstCase
type Deposit string

// The kinds of deposit.
const (
	DepositEstimate  Deposit = "Estimate"
	DepositWorstCase Deposit = "WorstCase"
)
