package compile

import (
	"cmp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/headgate-dev/headgate/api/v1alpha1"
	"github.com/headgate-dev/headgate/internal/enforcer/llm"
	"github.com/headgate-dev/headgate/internal/wire"
)

const (
	defaultMaxOutputTokens = 4096
	maxPrices              = 1000
	// pricesKey holds the list in the ConfigMap that pricesFrom names.
	pricesKey = "prices"
)

// llm returns nil unless a limit counts tokens or money.
func (c *compiler) llm(at *field.Path, limits []wire.Limit) *wire.LLM {
	spec := cmp.Or(c.spec.LLM, &v1alpha1.LLM{})
	notEmpty(&c.checker, at.Child("prices"), spec.Prices)
	compiled := &wire.LLM{
		Prices: each(&c.checker, at.Child("prices"), spec.Prices, maxPrices, c.price),
		HighestPrice: v1alpha1.WhenUnpricedHighestPrice == choice(&c.checker, at.Child("whenUnpriced"), spec.WhenUnpriced,
			v1alpha1.WhenUnpricedDeny, v1alpha1.WhenUnpricedHighestPrice),
		WorstCase:       v1alpha1.DepositWorstCase == choice(&c.checker, at.Child("deposit"), spec.Deposit, v1alpha1.DepositEstimate, v1alpha1.DepositWorstCase),
		MaxOutputTokens: optionalNumber(&c.checker, at.Child("maxOutputTokens"), spec.MaxOutputTokens, defaultMaxOutputTokens, 1, 10_000_000),
		OnlyMaxTokens:   choice(&c.checker, at.Child("chatOutputCap"), spec.ChatOutputCap, "max_completion_tokens", "max_tokens") == "max_tokens",
	}
	switch from := at.Child("pricesFrom"); {
	case spec.PricesFrom == nil:
	case spec.Prices != nil:
		c.forbidden(from, "pricesFrom takes the place of prices: remove one of them")
	case c.inputs.Cluster != nil:
		c.forbidden(from, "a ConfigMap belongs to one namespace: list the prices in spec.llm.prices")
	case c.text(from.Child("name"), spec.PricesFrom.Name, objectName) && c.inputs.Prices != nil:
		// kubectl puts a file that is not UTF-8 in binaryData, and the YAML reader takes UTF-16 too.
		compiled.Prices = c.pricesIn(from, cmp.Or(c.inputs.Prices.Data[pricesKey], string(c.inputs.Prices.BinaryData[pricesKey])))
	}
	if !slices.ContainsFunc(limits, func(l wire.Limit) bool { return l.Unit != wire.Requests }) {
		return nil
	}
	return compiled
}

// listedPrice is a v1alpha1.Price in a ConfigMap. It is read as YAML into strings, so a price needs no quotes.
type listedPrice struct {
	Model          string         `yaml:"model"`
	MinInputTokens int64          `yaml:"minInputTokens"`
	Input          v1alpha1.Money `yaml:"input"`
	CachedInput    v1alpha1.Money `yaml:"cachedInput"`
	CacheWrite     v1alpha1.Money `yaml:"cacheWrite"`
	Output         v1alpha1.Money `yaml:"output"`
}

// pricesIn takes all of a list or none, since an entry that is left out lets a later one price its models.
func (c *compiler) pricesIn(at *field.Path, text string) []wire.Price {
	var list []listedPrice
	decoder := yaml.NewDecoder(strings.NewReader(text))
	decoder.KnownFields(true)
	if err := decoder.Decode(&list); err != nil && text != "" {
		c.forbidden(at, "the ConfigMap's prices must be a list such as [{model: large, input: 2.50, output: 10}]: "+oneLine(err.Error()))
	} else if len(list) == 0 {
		c.required(at, `the ConfigMap must have a list of prices under the key "`+pricesKey+`"`)
	} else if decoder.Decode(new(any)) == nil {
		c.forbidden(at, "the ConfigMap's prices must be one list: remove the ---")
	}
	return each(&c.checker, at.Child(pricesKey), list, maxPrices, func(at *field.Path, price listedPrice) wire.Price {
		return c.price(at, v1alpha1.Price(price))
	})
}

func (c *compiler) price(at *field.Path, price v1alpha1.Price) wire.Price {
	c.text(at.Child("model"), price.Model, form{maxLength: 256})
	if pattern := strings.ToLower(price.Model); strings.HasSuffix(pattern, "*:latest") || pattern == "models/*" {
		c.invalid(at.Child("model"), price.Model, "a model's name is compared without models/ and :latest, so this would price more than it says: remove that part")
	}
	input := c.money(at.Child("input"), price.Input)
	orInput := func(name string, text v1alpha1.Money) int64 {
		if text == "" {
			return input
		}
		return c.money(at.Child(name), text)
	}
	return wire.Price{
		Model: llm.ModelName(price.Model), MinInputTokens: number(&c.checker, at.Child("minInputTokens"), price.MinInputTokens, 0, wire.MaxAmount),
		Input: input, CachedInput: orInput("cachedInput", price.CachedInput), CacheWrite: orInput("cacheWrite", price.CacheWrite), Output: orInput("output", price.Output),
	}
}

func (c *checker) money(at *field.Path, text v1alpha1.Money) int64 {
	millionths, ok := wire.ParseMoney(string(text))
	if text == "" {
		c.required(at, `set an amount, such as "2.50"`)
	} else if !ok {
		c.invalid(at, string(text), `must be an amount from "0" to "1000000" such as "2.50", with a point, up to six decimals and no currency`)
	}
	return millionths
}

// allowance returns a limit's or a tier's budget in millionths, or else its limit.
func (c *compiler) allowance(at *field.Path, limit *int64, budget v1alpha1.Money) *int64 {
	if budget == "" {
		return limit
	}
	return new(c.money(at.Child("budget"), budget))
}

func (c *compiler) unit(at *field.Path, limit *v1alpha1.Limit) wire.Unit {
	unit := wire.Unit(choice(&c.checker, at.Child("unit"), limit.Unit, v1alpha1.UnitRequests, v1alpha1.UnitTokens, v1alpha1.UnitInputTokens, v1alpha1.UnitOutputTokens))
	switch spec := c.spec.LLM; {
	case limit.Budget == "" && unit == wire.Unit(v1alpha1.UnitRequests):
		return wire.Requests
	case limit.Budget == "" && limit.Algorithm == v1alpha1.Concurrency:
		c.forbidden(at.Child("unit"), "Concurrency counts requests in flight: remove unit")
	case limit.Budget == "":
	case limit.Limit != nil || limit.Unit != "":
		c.forbidden(at.Child("budget"), "budget takes the place of limit and unit: remove those, or remove budget")
	case limit.Algorithm == v1alpha1.SlidingWindowLog || limit.Algorithm == v1alpha1.Concurrency:
		c.forbidden(at.Child("budget"), "SlidingWindowLog and Concurrency cannot count money: use FixedWindow or SlidingWindowCounter")
	case spec == nil || spec.Prices == nil && spec.PricesFrom == nil:
		c.forbidden(at.Child("budget"), "a budget needs prices: set spec.llm.prices or spec.llm.pricesFrom")
	default:
		unit = wire.Money
	}
	if limit.Costs != nil || limit.ResponseCost != nil {
		c.forbidden(at, "tokens and money are read from the model call: remove costs and responseCost")
	}
	return unit
}
