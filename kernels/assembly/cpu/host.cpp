#include "kernels/assembly/cpu/host.hpp"

#include <array>
#include <cstring>

#include "kernels/core/host_memory.hpp"

namespace warpsolve::detail::assembly {
namespace {

// Copies are shared out in items of this size, so that no thread wakes for less than 128 kB.
constexpr std::int64_t bytes_per_item = 128;

}  // namespace

Host::Host(int threads) : Context(threads), capacity_(static_cast<std::size_t>(physical_memory())) {}

void Host::sort(Array<std::uint64_t>& keys, unsigned bits) {
  Array<std::uint32_t> no_values;
  sort(keys, no_values, bits);
}

// A radix sort, lowest digit first.
void Host::sort(Array<std::uint64_t>& keys, Array<std::uint32_t>& values, unsigned bits) {
  constexpr unsigned digit_bits = 8;
  constexpr std::size_t digits = std::size_t{1} << digit_bits;
  const std::int64_t count = std::ssize(keys);
  if (count == 0) return;
  auto spare_keys = array<std::uint64_t>(count);
  auto spare_values = array<std::uint32_t>(std::ssize(values));
  std::vector<std::array<std::int64_t, digits>> places(parts_of(count));
  for (unsigned shift = 0; shift < bits; shift += digit_bits) {
    const auto digit_at = [key = keys.data(), shift](std::int64_t k) { return (key[k] >> shift) % digits; };
    for_each_part(count, [&](int part, std::int64_t first, std::int64_t last) {
      std::array<std::int64_t, digits> seen{};
      for (std::int64_t k = first; k < last; ++k) ++seen[digit_at(k)];
      places[part] = seen;
    });
    std::int64_t like_the_first = 0;
    for (const auto& seen : places) like_the_first += seen[digit_at(0)];
    if (like_the_first == count) continue;
    std::int64_t sum = 0;
    for (std::size_t digit = 0; digit < digits; ++digit) {
      for (auto& seen : places) sum += std::exchange(seen[digit], sum);
    }
    for_each_part(count, [&](int part, std::int64_t first, std::int64_t last) {
      std::array<std::int64_t, digits> next = places[part];
      for (std::int64_t k = first; k < last; ++k) {
        const std::int64_t to = next[digit_at(k)]++;
        spare_keys[to] = keys[k];
        if (!values.empty()) spare_values[to] = values[k];
      }
    });
    keys.swap(spare_keys);
    values.swap(spare_values);
  }
}

void Host::copy_segments(const SegmentList& list, void* packed, bool packing) {
  const std::vector<Segment>& segments = list.segments();
  for_each_part(ceil_div(list.bytes(), bytes_per_item), [&](int, std::int64_t first, std::int64_t last) {
    std::int64_t at = first * bytes_per_item;
    const std::int64_t end = std::min(last * bytes_per_item, list.bytes());
    for (auto segment = std::ranges::upper_bound(segments, at, {}, &Segment::start) - 1; at < end;
         ++segment) {
      const std::int64_t length = std::min(segment[1].start, end) - at;
      std::byte* separate = segment->data + (at - segment->start);
      std::byte* together = static_cast<std::byte*>(packed) + at;
      std::memcpy(packing ? together : separate, packing ? separate : together, length);
      at += length;
    }
  });
}

void Host::fill(void* to, std::size_t bytes, ByteRange value) {
  std::array<std::byte, bytes_per_item> block{};
  for (std::size_t at = 0; at < block.size(); at += value.bytes)
    std::memcpy(&block[at], value.data, value.bytes);
  auto* start = static_cast<std::byte*>(to);
  const std::size_t whole = bytes / block.size();
  // A copy of fixed length compiles to unrolled vector stores.
  for_each(static_cast<std::int64_t>(whole), [start, block](std::int64_t k) {
    std::memcpy(start + k * bytes_per_item, block.data(), bytes_per_item);
  });
  std::copy_n(block.begin(), bytes % block.size(), start + whole * block.size());
}

}  // namespace warpsolve::detail::assembly
