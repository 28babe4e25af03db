// Packing, unpacking and filling: one launch each, shared out by bytes.
#include <array>
#include <bit>

#include "kernels/assembly/gpu/device.hpp"
#include "kernels/cuda/launch.cuh"

namespace warpsolve::detail::assembly {
namespace {

constexpr int copy_steps = 8;
constexpr int copy_round = copy_steps * warp_size;

/// The segment that holds byte `at`, which is `first` or after it. By a whole warp, which looks at 32 places
/// at once.
__device__ std::int64_t find_segment(const Segment* segments, std::int64_t first, std::int64_t last,
                                     std::int64_t at) {
  for (std::int64_t left = last - first; left > 0; left = last - first) {
    const std::int64_t stride = left / warp_size + 1;
    const std::int64_t probe = first + (cuda::lane_index() + 1) * stride;
    first += stride * __popc(cuda::lanes_where(probe <= last && segments[probe].start <= at));
    last = min(last, first + stride - 1);
  }
  return first;
}

/// A warp takes `rounds` rounds of the packed vector, so a few long segments and many short ones run alike.
template <class Word, bool Packing>
__global__ void __launch_bounds__(cuda::default_threads)
    copy_kernel(const Segment* __restrict__ segments, std::int64_t last, std::byte* packed,
                std::int64_t bytes, int rounds) {
  constexpr std::int64_t round_bytes = copy_round * sizeof(Word);
  const auto copy = [&](const Segment& segment, std::int64_t at, auto use) {
    auto* separate = reinterpret_cast<Word*>(segment.data + (at - segment.start));
    auto* together = reinterpret_cast<Word*>(packed + at);
    use(Packing ? separate : together, Packing ? together : separate);
  };
  std::int64_t begin = cuda::grid_thread() / warp_size * rounds * round_bytes;
  const std::int64_t end = min(begin + rounds * round_bytes, bytes);
  if (begin >= end) return;
  std::int64_t first = find_segment(segments, 0, last, begin);
  for (; begin < end; begin += round_bytes) {
    const std::int64_t own = begin + cuda::lane_index() * sizeof(Word);
    if (segments[first + 1].start >= begin + round_bytes) {
      copy(segments[first], own, [](const Word* from, Word* to) {
        Word loaded[copy_steps];
#pragma unroll
        for (int step = 0; step < copy_steps; ++step) loaded[step] = from[step * warp_size];
#pragma unroll
        for (int step = 0; step < copy_steps; ++step) to[step * warp_size] = loaded[step];
      });
      continue;
    }
    // Each segment holds a word or more.
    const std::int64_t next =
        find_segment(segments, first, min(first + copy_round + 1, last), begin + round_bytes);
    for (std::int64_t at = own; at < min(begin + round_bytes, end); at += warp_size * sizeof(Word)) {
      first = search(first, next, [&](std::int64_t k) { return segments[k + 1].start > at; });
      copy(segments[first], at, [](const Word* from, Word* to) { *to = *from; });
    }
    first = next;
  }
}

constexpr int fill_steps = 4;
constexpr int fill_tile = fill_steps * cuda::default_threads;

/// Fills bytes [begin, end) from `base`, which is aligned, with `pattern` in each aligned vector.
__global__ void __launch_bounds__(cuda::default_threads)
    fill_kernel(uint4* base, std::int64_t begin, std::int64_t end, uint4 pattern) {
  constexpr std::int64_t vector = sizeof(uint4);
  const std::int64_t first = ceil_div(begin, vector);
  const std::int64_t last = end / vector;
#pragma unroll
  for (int step = 0; step < fill_steps; ++step) {
    const std::int64_t k = std::int64_t{blockIdx.x} * fill_tile + step * cuda::default_threads + threadIdx.x;
    if (k >= first && k < last) base[k] = pattern;
  }
  if (cuda::grid_thread() >= 2 * vector) return;
  // The vectors at the two ends, which may be partial, a byte to a thread.
  const unsigned byte = threadIdx.x % vector;
  const std::int64_t at = (threadIdx.x < vector ? begin / vector : last) * vector + byte;
  const unsigned word = byte < 8 ? (byte < 4 ? pattern.x : pattern.y) : (byte < 12 ? pattern.z : pattern.w);
  if (at >= begin && at < end) reinterpret_cast<std::uint8_t*>(base)[at] = word >> (8 * (byte % 4));
}

}  // namespace

void Device::copy_segments(const SegmentList& list, void* packed, bool packing) {
  if (list.bytes() == 0) return;
  const auto copy_by = [&]<class Word>(Word) {
    // Several rounds share a search, once there are warps enough to fill the GPU.
    constexpr std::int64_t ample_warps = 16384;
    const std::int64_t all_rounds = ceil_div(list.bytes(), sizeof(Word) * copy_round);
    const auto rounds = static_cast<int>(std::clamp<std::int64_t>(all_rounds / ample_warps, 1, 8));
    cuda::launch(packing ? copy_kernel<Word, true> : copy_kernel<Word, false>,
                 {ceil_div(all_rounds, rounds * cuda::default_threads / warp_size)}, stream(),
                 list.on_device.span().data(), std::ssize(list.segments()) - 2,
                 static_cast<std::byte*>(packed), list.bytes(), rounds);
  };
  const int word_bytes = list.word_bytes(packed);
  if (word_bytes == 16) {
    copy_by(uint4{});
  } else if (word_bytes == 8) {
    copy_by(std::uint64_t{});
  } else if (word_bytes == 4) {
    copy_by(std::uint32_t{});
  } else {
    copy_by(std::uint8_t{});
  }
}

void Device::fill(void* to, std::size_t bytes, ByteRange value) {
  if (bytes == 0) return;
  // Each warp's stores then cover whole cache lines, wherever the array starts.
  constexpr std::uintptr_t alignment = 512;
  const std::size_t begin = reinterpret_cast<std::uintptr_t>(to) % alignment;
  std::array<std::byte, sizeof(uint4)> turned{};
  for (std::size_t k = 0; k < turned.size(); ++k) {
    turned[(begin + k) % turned.size()] = static_cast<const std::byte*>(value.data)[k % value.bytes];
  }
  const auto end = static_cast<std::int64_t>(begin + bytes);
  cuda::launch(fill_kernel, {ceil_div(end, fill_tile * sizeof(uint4))}, stream(),
               reinterpret_cast<uint4*>(static_cast<std::byte*>(to) - begin),
               static_cast<std::int64_t>(begin), end, std::bit_cast<uint4>(turned));
}

}  // namespace warpsolve::detail::assembly
