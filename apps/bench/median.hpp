#pragma once

#include <algorithm>
#include <vector>

namespace warpsolve::bench {

inline double median(std::vector<double> samples) {
  std::sort(samples.begin(), samples.end());
  return samples[samples.size() / 2];
}

/// The median of `count` calls of `measure`, after one more to warm up.
template <class Measure>
double median_of(int count, Measure measure) {
  measure();
  std::vector<double> samples(count);
  std::generate(samples.begin(), samples.end(), measure);
  return median(samples);
}

}  // namespace warpsolve::bench
