//go:build linux

package main

import (
	"fmt"
	"math"
	"strings"
)

const (
	chartLeft, chartTop, chartRow = 110, 56, 24
	// The axis is logarithmic, from half to 64 times the peer's speed.
	pixelsPerDoubling, doublings = 76, 7
)

var barColours = [2]string{"#8db8e0", "#1f5f9e"}

func chartX(ratio float64) float64 {
	return chartLeft + pixelsPerDoubling*min(max(math.Log2(ratio)+1, 0), doublings)
}

// chart draws, as SVG, the two ratios of speed to the best peer in each row that has them.
func chart(rows []string) string {
	var bars strings.Builder
	y := chartTop
	for _, row := range rows {
		cells := strings.Split(row, " | ")
		var ratios [3]float64
		if n, _ := fmt.Sscanf(cells[1+len(columns())], "%f× / %f× / %f×", &ratios[0], &ratios[1], &ratios[2]); n < 3 {
			continue
		}
		fmt.Fprintf(&bars, `<text x="%d" y="%d" text-anchor="end">%s</text>`+"\n", chartLeft-8, y+14, strings.TrimPrefix(cells[0], "| "))
		for i, colour := range barColours {
			from, to := min(chartX(1), chartX(ratios[i])), max(chartX(1), chartX(ratios[i]))
			fmt.Fprintf(&bars, `<rect x="%.0f" y="%d" width="%.0f" height="9" fill="%s"/><text x="%.0f" y="%d" font-size="9">%.1f</text>`+"\n",
				from, y+10*i, to-from, colour, to+3, y+10*i+8, ratios[i])
		}
		y += chartRow
	}

	var svg strings.Builder
	fmt.Fprintf(&svg, `<svg xmlns="http://www.w3.org/2000/svg" width="%.0f" height="%d" font-family="sans-serif" font-size="12">`+"\n"+
		`<rect width="100%%" height="100%%" fill="white"/>`+"\n", chartX(math.Inf(1))+50, y+8)
	for i, legend := range []string{"× the best peer, per second", "× the best peer, per CPU second"} {
		x := chartLeft + 220*i
		fmt.Fprintf(&svg, `<rect x="%d" y="10" width="12" height="12" fill="%s"/><text x="%d" y="20">%s</text>`+"\n", x, barColours[i], x+18, legend)
	}
	for i := range doublings + 1 {
		ratio := math.Exp2(float64(i - 1))
		fmt.Fprintf(&svg, `<path d="M%.0f %dV%d" stroke="#ddd"/><text x="%.0[1]f" y="%[4]d" text-anchor="middle">%[5]g×</text>`+"\n",
			chartX(ratio), chartTop-6, y, chartTop-12, ratio)
	}
	return svg.String() + bars.String() + "</svg>\n"
}
