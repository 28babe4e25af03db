#pragma once

#include <algorithm>
#include <vector>

namespace warpsolve::bench {

/// The median of `count` calls of `measure`, after one more to warm up.
template <class Measure>
double median_of(int count, Measure measure) {
  measure();
  std::vector<double> samples(count);
  std::generate(samples.begin(), samples.end(), measure);
  std::sort(samples.begin(), samples.end());
  return samples[samples.size() / 2];
}

}  // namespace warpsolve::bench
