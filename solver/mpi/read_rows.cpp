// A file lists entries in any order, so each rank parses a part and sends every entry to the rank of its row.
#include <algorithm>
#include <warpsolve/mpi.hpp>

#include "io/arrange.hpp"
#include "io/market_part.hpp"
#include "io/symmetry.hpp"
#include "io/text_cursor.hpp"
#include "io/value_collector.hpp"
#include "kernels/core/canonical.hpp"
#include "kernels/core/errors.hpp"
#include "kernels/mpi/communicator.hpp"

namespace warpsolve::detail::mpi {
namespace {

/// An array lists column after column: all of each, or the part below or from the diagonal.
template <class T>
void index_array(Entries<T>& entries, std::int64_t before, const FileHeader& header) {
  const auto top = [&](std::int64_t column) {
    if (header.symmetry == Symmetry::general) return std::int64_t{0};
    return header.symmetry == Symmetry::skew_symmetric ? column + 1 : column;
  };
  std::int64_t column = 0;
  std::int64_t row = top(0) + before;
  for (std::size_t k = 0; k < entries.values.size(); ++k, ++row) {
    while (row >= header.rows) row += top(++column) - header.rows;
    entries.rows.push_back(static_cast<std::int32_t>(row));
    entries.columns.push_back(static_cast<std::int32_t>(column));
  }
}

template <class T>
Entries<T> read_part(Communicator& ranks, const std::filesystem::path& path, const FileHeader& header,
                     ThreadPool& pool) {
  const std::string name = path.string();
  if (header.field == Field::complex && !is_complex<T>)
    refuse("{} holds complex values, which cannot be read as {}", name, to_string(scalar_type_of<T>));
  MarketPart<T> part = read_market_part<T>(path, ranks.index, ranks.count, pool);
  const std::int64_t lines = header.size_line + ranks.sum_before(part.lines) + part.lines;
  if (part.fault) refuse("{}, line {}: {}", name, lines + 1, *part.fault);

  std::vector<T>& values = part.entries.values;
  const auto found = static_cast<std::int64_t>(ranks.sum_of(static_cast<double>(values.size())));
  if (found != header.entries) {
    refuse("{}, line {}: the size line declares {}, but the file has {}", name, header.size_line,
           counted(header.entries, "entry", "entries"), found);
  }
  if (ranks.largest(part.lost_a_value ? 1 : 0) != 0) {
    double largest = 0;
    for (const T value : values) largest = std::max<double>(largest, std::abs(value));
    check_not_all_lost(std::vector{ranks.largest(largest)}, name);
  }
  if (header.format == Format::array) index_array(part.entries, ranks.sum_before(std::ssize(values)), header);
  // A dense matrix has every entry, the diagonal that it does not list included.
  const bool lacks_diagonal = header.format == Format::array && header.symmetry == Symmetry::skew_symmetric;
  for (std::int32_t k = ranks.index; lacks_diagonal && k < header.rows; k += ranks.count) {
    part.entries.rows.push_back(k);
    part.entries.columns.push_back(k);
    values.push_back(T{});
  }
  return std::move(part.entries);
}

/// Each image comes after all the part's own entries, and is marked by the complement of its column.
template <class T>
void add_mirror_images(Entries<T>& entries, Symmetry symmetry) {
  auto& [rows, columns, values, offsets] = entries;
  const std::size_t given = values.size();
  rows.reserve(2 * given);
  columns.reserve(2 * given);
  values.reserve(2 * given);
  for (std::size_t k = 0; k < given; ++k) {
    if (rows[k] == columns[k]) continue;
    rows.push_back(columns[k]);
    columns.push_back(~rows[k]);
    values.push_back(mirror_image(values[k], symmetry));
  }
}

/// Removes the marks, and refuses an image that falls on a given entry.
template <class T>
void unmark(Entries<T>& entries, const std::string& name, Symmetry symmetry) {
  // Only below the diagonal, as such a pair meets on both sides. A usual file leaves one list empty.
  std::array<std::vector<std::pair<std::int32_t, std::int32_t>>, 2> places;
  for (std::size_t k = 0; k < entries.columns.size(); ++k) {
    const bool image = entries.columns[k] < 0;
    if (image) entries.columns[k] = ~entries.columns[k];
    if (entries.rows[k] > entries.columns[k])
      places[image ? 1 : 0].emplace_back(entries.rows[k], entries.columns[k]);
  }
  std::ranges::sort(places[1]);
  for (const auto& place : places[0]) {
    if (std::ranges::binary_search(places[1], place))
      refuse("{}: {}", name, both_triangles(place.first, place.second, "", symmetry));
  }
}

/// Each rank's first row, and then the end.
std::vector<std::int64_t> balance(Communicator& ranks, std::span<const std::int32_t> rows,
                                  std::int64_t all_rows) {
  // Rows are counted in runs, so that no rank holds anything as long as a column.
  constexpr std::int64_t most_runs = 1 << 16;
  const std::int64_t run = std::max<std::int64_t>(1, ceil_div(all_rows, most_runs));
  std::vector<double> counts(ceil_div(all_rows, run));
  for (const std::int32_t row : rows) ++counts[row / run];
  ranks.sum(counts);
  std::vector<std::int64_t> offsets{0};
  for (const double count : counts) offsets.push_back(offsets.back() + static_cast<std::int64_t>(count));
  std::vector<std::int64_t> bounds = split_rows(offsets, ranks.count);
  for (std::int64_t& bound : bounds) bound = std::min(bound * run, all_rows);
  return bounds;
}

/// One array at a time, which keeps the peak low. Repeated entries stay in the file's order.
template <class T>
void send_to_owners(Communicator& ranks, Entries<T>& entries, const std::vector<std::int64_t>& bounds) {
  const auto owner = [&](std::int32_t row) {
    return std::ranges::upper_bound(bounds, row) - bounds.begin() - 1;
  };
  std::vector<std::int64_t> counts(ranks.count);
  for (const std::int32_t row : entries.rows) ++counts[owner(row)];
  const Communicator::Traffic traffic = ranks.plan_traffic(counts);
  const auto send = [&]<class Item>(std::vector<Item>& items) {
    std::vector<Item> ordered(items.size());
    std::vector<int> next = traffic.sent_before;
    for (std::size_t k = 0; k < items.size(); ++k) ordered[next[owner(entries.rows[k])]++] = items[k];
    items = std::vector<Item>();
    items = ranks.exchange(ordered, traffic);
  };
  send(entries.values);
  send(entries.columns);
  send(entries.rows);
}

}  // namespace
}  // namespace warpsolve::detail::mpi

namespace warpsolve::mpi {

template <Scalar T>
LocalRows<T> read_rows(MPI_Comm communicator, const std::filesystem::path& path, int threads) {
  using namespace detail;
  detail::mpi::Communicator ranks(communicator);
  return collectively(ranks, [&] {
    SolverOptions{.threads = threads}.validate();
    const FileHeader header = read_divisible_header(path);
    if (!ranks.agree(digest_of_samples(path))) refuse("{} is not the same file on every rank", path.string());
    ThreadPool pool(threads > 0 ? threads : ranks.cores);
    Entries<T> entries = detail::mpi::read_part<T>(ranks, path, header, pool);
    const bool mirrored = header.symmetry != Symmetry::general;
    if (mirrored) detail::mpi::add_mirror_images(entries, header.symmetry);
    const std::vector<std::int64_t> bounds = detail::mpi::balance(ranks, entries.rows, header.rows);
    detail::mpi::send_to_owners(ranks, entries, bounds);
    if (mirrored) detail::mpi::unmark(entries, path.string(), header.symmetry);

    const std::int64_t first = bounds[ranks.index];
    for (std::int32_t& row : entries.rows) row -= static_cast<std::int32_t>(first);
    const FileHeader own{.rows = bounds[ranks.index + 1] - first, .cols = header.cols};
    try {
      return LocalRows<T>{arrange_matrix(std::move(entries), own, pool), first};
    } catch (const Error& error) {
      throw Error(error.kind(),
                  fmt::format("{}, with row {} counted as 1: {}", path.string(), first + 1, error.what()));
    }
  });
}

#define WARPSOLVE_INSTANTIATE(T) template LocalRows<T> read_rows(MPI_Comm, const std::filesystem::path&, int);
WARPSOLVE_FOR_EACH_SCALAR(WARPSOLVE_INSTANTIATE)

}  // namespace warpsolve::mpi
