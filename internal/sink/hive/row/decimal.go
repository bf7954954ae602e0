package row

import (
	"math/bits"
	"slices"
)

const maxPrecision = 38

// decimal is the digits of a number, in two's complement.
type decimal struct{ high, low uint64 }

func (d decimal) timesPlus(factor, addend uint64) decimal {
	high, low := bits.Mul64(d.low, factor)
	low, carry := bits.Add64(low, addend, 0)
	return decimal{d.high*factor + high + carry, low}
}

func (d decimal) negated() decimal { return decimal{^d.high, ^d.low}.timesPlus(1, 1) }

// parseDecimal rounds half away from zero, and refuses what then has too many digits.
func parseDecimal(text string, precision, scale int) (d decimal, ok bool) {
	negative, text := cutSign(text)
	whole, rest := cutDigits(text)
	fraction, exponent := "", int64(0)
	if rest != "" && rest[0] == '.' {
		fraction, rest = cutDigits(rest[1:])
	}
	if ok = len(whole)+len(fraction) > 0; ok && rest != "" {
		const largestExponent = 99
		_, digits := cutSign(rest[1:])
		_, trailing := cutDigits(digits)
		exponent, ok = parseWhole(rest[1:])
		ok = ok && rest[0]|0x20 == 'e' && trailing == "" && exponent >= -largestExponent && exponent <= largestExponent
	}
	if !ok {
		return d, false
	}
	digit := func(i int) uint64 {
		switch {
		case i < 0 || i >= len(whole)+len(fraction):
			return 0
		case i < len(whole):
			return uint64(whole[i] - '0')
		}
		return uint64(fraction[i-len(whole)] - '0')
	}
	kept, count, nines := len(whole)+int(exponent)+scale, 0, 0
	for i := 0; i < kept && count <= precision; i++ {
		if next := digit(i); count > 0 || next > 0 {
			d, count, nines = d.timesPlus(10, next), count+1, nines+int(next/9)
		}
	}
	if digit(kept) >= 5 {
		if d = d.timesPlus(1, 1); nines == count {
			count++
		}
	}
	if negative {
		d = d.negated()
	}
	return d, count <= precision
}

func (d decimal) appendText(dst []byte, scale int) []byte {
	if int64(d.high) < 0 {
		dst, d = append(dst, '-'), d.negated()
	}
	start := len(dst)
	for count := 0; count <= scale || d != (decimal{}); count++ {
		if count == scale && scale > 0 {
			dst = append(dst, '.')
		}
		low, digit := bits.Div64(d.high%10, d.low, 10)
		d, dst = decimal{d.high / 10, low}, append(dst, '0'+byte(digit))
	}
	slices.Reverse(dst[start:])
	return dst
}
