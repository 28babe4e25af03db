#include "io/npy_array.hpp"

#include <algorithm>
#include <cstring>
#include <utility>
#include <warpsolve/csr.hpp>

#include "io/limits.hpp"
#include "io/value_collector.hpp"

namespace warpsolve::detail {
namespace {

// A run stays in cache from the read to its place in the result.
constexpr std::int64_t run_elements = 1 << 14;

/// IEEE binary16.
struct Half {
  std::uint16_t bits;

  /// Its value, as for the built-in types.
  double operator+() const {
    const int exponent = bits / 1024 % 32;
    const int fraction = bits % 1024;
    const double special = fraction == 0 ? INFINITY : NAN;
    const double magnitude = exponent == 31  ? special
                             : exponent == 0 ? std::ldexp(fraction, -24)
                                             : std::ldexp(1024 + fraction, exponent - 25);
    return bits >= 0x8000 ? -magnitude : magnitude;
  }
};

template <class Stored, class Number>
void widen(const std::string& bytes, std::vector<Number>& numbers) {
  numbers.resize(bytes.size() / sizeof(Stored));
  const char* const start = bytes.data();
  for (std::size_t k = 0; k < numbers.size(); ++k) {
    Stored stored{};
    std::memcpy(&stored, start + k * sizeof stored, sizeof stored);
    numbers[k] = static_cast<Number>(+stored);
  }
}

template <class Number>
void widen_integers(const Dtype& dtype, const std::string& bytes, std::vector<Number>& numbers) {
  const auto either_sign = [&]<class Signed>(Signed) {
    dtype.kind == 'i' ? widen<Signed>(bytes, numbers) : widen<std::make_unsigned_t<Signed>>(bytes, numbers);
  };
  if (dtype.bytes == 1) either_sign(std::int8_t{});
  if (dtype.bytes == 2) either_sign(std::int16_t{});
  if (dtype.bytes == 4) either_sign(std::int32_t{});
  if (dtype.bytes == 8) either_sign(std::int64_t{});
}

std::size_t part_bytes(const Dtype& dtype) { return dtype.kind == 'c' ? dtype.bytes / 2 : dtype.bytes; }
bool is_floating(const Dtype& dtype) { return dtype.kind == 'f' || dtype.kind == 'c'; }
bool is_text(const Dtype& dtype) { return dtype.kind == 'S' || dtype.kind == 'U'; }

void widen_parts(const Dtype& dtype, const std::string& bytes, std::vector<double>& parts) {
  if (!is_floating(dtype)) {
    widen_integers(dtype, bytes, parts);
  } else if (part_bytes(dtype) == 2) {
    widen<Half>(bytes, parts);
  } else {
    part_bytes(dtype) == 4 ? widen<float>(bytes, parts) : widen<double>(bytes, parts);
  }
}

}  // namespace

NpyArray::NpyArray(std::unique_ptr<ByteSource> source)
    : source_(std::move(source)), header_(read_npy_header(*source_)) {}

FileHeader NpyArray::describe_values() const {
  const Dtype& dtype = header_.dtype;
  if (is_text(dtype)) refuse("{} holds text: save it after astype(float) or astype(complex)", name());
  return {.entries = header_.elements(),
          .field = dtype.kind == 'c'   ? Field::complex
                   : dtype.kind == 'f' ? Field::real
                                       : Field::integer,
          .dtype = dtype.name(),
          .single_precision = is_floating(dtype) && part_bytes(dtype) <= sizeof(float)};
}

FileHeader NpyArray::describe_dense() const {
  const std::vector<std::int64_t>& shape = header_.shape;
  if (shape.size() > 2) {
    refuse("{} has the shape {}: reshape it to a vector or a matrix", name(), header_.shape_text());
  }
  FileHeader dense = describe_values();
  dense.rows = shape.empty() ? 1 : shape[0];
  dense.cols = shape.size() < 2 ? 1 : shape[1];
  if (std::max(dense.rows, dense.cols) > max_dimension) {
    refuse("{} has the shape {}, but the limit on rows and columns is {}", name(), header_.shape_text(),
           max_dimension);
  }
  dense.format = Format::array;
  dense.by_rows = !header_.fortran_order;
  return dense;
}

bool NpyArray::take(std::string& bytes, std::size_t kept_bytes_each, const Padding& is_padding) {
  const std::int64_t elements = header_.elements();
  if (taken_ == elements) {
    // Reading past the end also makes gzip check its sum.
    if (char extra = 0; source_->read(&extra, 1) == 0) return false;
    refuse("{} goes on after its {} elements, so it holds more than one array, or is corrupt", name(),
           elements);
  }
  if (taken_ == entries_before_memory_check) {
    check_memory(fmt::format("{}: {} elements", name(), elements), elements, kept_bytes_each);
  }
  const std::int64_t count = std::min(run_elements, elements - taken_);
  bytes.resize(count * header_.dtype.bytes);
  if (const std::size_t found = source_->read(bytes.data(), bytes.size()); found < bytes.size()) {
    refuse("{} ends after {} of its {} elements, so it has been cut off", name(),
           taken_ + found / header_.dtype.bytes, elements);
  }
  for (std::int64_t k = 0; is_padding && k < count; ++k) {
    if (is_padding(taken_ + k))
      std::fill_n(bytes.data() + k * header_.dtype.bytes, header_.dtype.bytes, '\0');
  }
  taken_ += count;
  if (header_.dtype.big_endian && !is_text(header_.dtype)) {
    const std::size_t width = part_bytes(header_.dtype);
    for (char* part = bytes.data(); part != bytes.data() + bytes.size(); part += width) {
      std::reverse(part, part + width);
    }
  }
  return true;
}
static_assert(entries_before_memory_check % run_elements == 0);

template <Scalar T>
std::vector<T> NpyArray::read_values(Infinities infinities, const Padding& is_padding) {
  ValueCollector<T> values(name(), header_.elements(), header_.dtype.kind == 'c', infinities);
  std::vector<double> parts;
  for (std::string bytes; take(bytes, sizeof(T), is_padding);) {
    widen_parts(header_.dtype, bytes, parts);
    values.add(parts);
  }
  return values.finish();
}

template <class Index>
std::vector<Index> NpyArray::read_indices(std::int64_t least, std::int64_t most, const Padding& is_padding) {
  const Dtype& dtype = header_.dtype;
  if (dtype.kind != 'i' && dtype.kind != 'u') refuse("{} must hold integers, not {}", name(), dtype.name());
  std::vector<Index> all;
  std::vector<std::int64_t> run;
  for (std::string bytes; take(bytes, sizeof(Index), is_padding);) {
    widen_integers(dtype, bytes, run);
    // A uint64 past the signed range has turned negative.
    const std::int64_t floor = dtype.kind == 'u' ? std::max<std::int64_t>(least, 0) : least;
    const auto bad =
        std::ranges::find_if(run, [&](std::int64_t index) { return index < floor || index > most; });
    if (bad != run.end()) {
      refuse("{}: element {} is {}, but must be from {} to {}", name(), std::ssize(all) + (bad - run.begin()),
             *bad, least, most);
    }
    append_declared(all, run, header_.elements());
  }
  return all;
}

std::string NpyArray::read_text() {
  if (!is_text(header_.dtype) || header_.elements() != 1) refuse("{} must hold one string", name());
  std::string text;
  take(text, 1);
  std::erase(text, '\0');
  return text;
}

template std::vector<std::int32_t> NpyArray::read_indices(std::int64_t, std::int64_t, const Padding&);
template std::vector<std::int64_t> NpyArray::read_indices(std::int64_t, std::int64_t, const Padding&);
#define WARPSOLVE_INSTANTIATE(T) template std::vector<T> NpyArray::read_values(Infinities, const Padding&);
WARPSOLVE_FOR_EACH_SCALAR(WARPSOLVE_INSTANTIATE)

}  // namespace warpsolve::detail
