// Packing, unpacking and filling: one launch each, shared out by bytes.
#include <array>
#include <bit>

#include "kernels/assembly/gpu/device.hpp"
#include "kernels/cuda/launch.cuh"

namespace warpsolve::detail::assembly {
namespace {

constexpr int copy_steps = 8;
constexpr int copy_run = copy_steps * warp_size;

/// A warp takes a run of the packed vector, so a few long segments and many short ones run alike.
template <class Word>
__global__ void __launch_bounds__(cuda::default_threads)
    copy_kernel(const Segment* __restrict__ segments, std::int64_t segment_count, std::byte* packed,
                std::int64_t bytes, bool packing) {
  constexpr std::int64_t word = sizeof(Word);
  const std::int64_t begin = cuda::grid_thread() / warp_size * copy_run * word;
  if (begin >= bytes) return;
  const auto holder_of = [&](std::int64_t at, std::int64_t first, std::int64_t last) {
    return search(first, last, [&](std::int64_t k) { return segments[k + 1].start > at; });
  };
  std::int64_t number = holder_of(begin, 0, segment_count - 1);
  const std::int64_t last = min(number + copy_run, segment_count - 1);  // Each holds a word or more.
  Segment segment = segments[number];
  std::int64_t end = segments[number + 1].start;

  Word loaded[copy_steps];
  Word* targets[copy_steps];
#pragma unroll
  for (int step = 0; step < copy_steps; ++step) {
    const std::int64_t at = begin + (step * warp_size + cuda::lane_index()) * word;
    targets[step] = nullptr;
    if (at >= bytes) continue;
    if (at >= end) {
      number = segments[number + 2].start > at ? number + 1 : holder_of(at, number + 2, last);
      segment = segments[number];
      end = segments[number + 1].start;
    }
    auto* separate = reinterpret_cast<Word*>(segment.data + (at - segment.start));
    auto* together = reinterpret_cast<Word*>(packed + at);
    loaded[step] = *(packing ? separate : together);
    targets[step] = packing ? together : separate;
  }
#pragma unroll
  for (int step = 0; step < copy_steps; ++step) {
    if (targets[step] != nullptr) *targets[step] = loaded[step];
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

void Device::copy_segments(const SegmentList& list, void* packed, bool packing) const {
  if (list.bytes() == 0) return;
  const auto copy_by = [&]<class Word>(Word) {
    const std::int64_t blocks = ceil_div(list.bytes(), sizeof(Word) * copy_steps * cuda::default_threads);
    cuda::launch(copy_kernel<Word>, {blocks}, stream_, list.on_device.span().data(),
                 std::ssize(list.segments()) - 1, static_cast<std::byte*>(packed), list.bytes(), packing);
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

void Device::fill(void* to, std::size_t bytes, ByteRange value) const {
  if (bytes == 0) return;
  // Each warp's stores then cover whole cache lines, wherever the array starts.
  constexpr std::uintptr_t alignment = 512;
  const std::size_t begin = reinterpret_cast<std::uintptr_t>(to) % alignment;
  std::array<std::byte, sizeof(uint4)> turned{};
  for (std::size_t k = 0; k < turned.size(); ++k) {
    turned[(begin + k) % turned.size()] = static_cast<const std::byte*>(value.data)[k % value.bytes];
  }
  const auto end = static_cast<std::int64_t>(begin + bytes);
  cuda::launch(fill_kernel, {ceil_div(end, fill_tile * sizeof(uint4))}, stream_,
               reinterpret_cast<uint4*>(static_cast<std::byte*>(to) - begin),
               static_cast<std::int64_t>(begin), end, std::bit_cast<uint4>(turned));
}

}  // namespace warpsolve::detail::assembly
