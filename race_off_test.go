//go:build !race

package steady_test

const raceDetector = false
