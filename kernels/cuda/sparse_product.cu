// Part of a block gathers each row of a b in a hash table in shared memory: once to count it, and again to
// fill it in. Its threads form teams. A team takes its share of a's entries in turn, spreads the row of b
// that each one names over its lanes, and has sums of its own: so no two threads add to one place at once,
// and the sums have a fixed order. A row that overflows its table goes on to a larger one, and at last to
// sorted_product.cu.
#include <algorithm>
#include <cmath>

#include "kernels/cuda/launch.cuh"
#include "kernels/cuda/sparse_product.hpp"

namespace warpsolve::detail::cuda {
namespace {

constexpr int log_warp = 5;
constexpr int log_block = 8;
static_assert(1 << log_warp == warp_size && 1 << log_block == default_threads);

/// One size of table, and how a row's threads share its work.
struct Tier {
  int log_lanes;  ///< Of a team.
  int log_teams;
  int log_slots;
  int longest_row = 0;  ///< Of `a`. The rest of the grid would wait for a longer one.

  [[nodiscard]] WARPSOLVE_HD int log_threads() const { return log_lanes + log_teams; }
  [[nodiscard]] WARPSOLVE_HD int capacity() const { return 3 << (log_slots - 2); }
  /// The spare slot keeps the tables of one warp out of each other's banks, and holds the row's length.
  [[nodiscard]] WARPSOLVE_HD int pitch() const { return (1 << log_slots) + 1; }
  /// `scalar_bytes` is 0 for a count.
  [[nodiscard]] std::size_t bytes_per_row(std::size_t scalar_bytes) const {
    return pitch() * ((scalar_bytes << log_teams) + sizeof(int)) +
           (scalar_bytes > 0 ? capacity() * sizeof(int) : 0);
  }
};

/// The rows that try a tier, and those that it passes on: a count, and then the rows in any order.
struct Queue {
  const int* rows;  ///< Null for all.
  int count;
  int* overflow;

  /// -1 for the spare threads of the last block.
  [[nodiscard]] __device__ int row_of_thread(const Tier& tier) const {
    const std::int64_t place = grid_thread() >> tier.log_threads();
    if (place >= count) return -1;
    return rows != nullptr ? rows[place] : static_cast<int>(place);
  }
  __device__ void pass_on(int row) const { overflow[1 + atomicAdd(overflow, 1)] = row; }
};

/// One row's table, as one of its threads sees it. The whole block calls each member together.
template <class T, bool HasValues>
class Table {
 public:
  __device__ explicit Table(const Tier& tier)
      : tier_(tier), thread_(thread_index() & ((1 << tier.log_threads()) - 1)) {
    const int tables = block_threads() >> tier.log_threads();
    const int own = thread_index() >> tier.log_threads();
    const int sums = HasValues ? tier.pitch() << tier.log_teams : 0;
    auto* const all_keys = reinterpret_cast<int*>(dynamic_shared<T>() + tables * sums);
    sums_ = dynamic_shared<T>() + own * sums;
    keys_ = all_keys + own * tier.pitch();
    listed_ = all_keys + tables * tier.pitch() + own * tier.capacity();
    for (int slot = thread_; slot < sums; slot += threads()) sums_[slot] = T{};
    for (int slot = thread_; slot < 1 << tier.log_slots; slot += threads()) keys_[slot] = empty;
    if (leads()) length() = 0;
    synchronise();
  }

  [[nodiscard]] __device__ bool leads() const { return thread_ == 0; }

  /// Adds the terms of a's entries [begin, end). Returns the row's length, or any number past the capacity.
  __device__ int gather(const CsrPointers<T>& a, const CsrPointers<T>& b, int begin, int end) {
    // The loads of so many turns are in flight at once.
    constexpr int turns = 4;
    const int lanes = 1 << tier_.log_lanes;
    const int teams = 1 << tier_.log_teams;
    const int team = thread_ >> tier_.log_lanes;
    T* const sums = sums_ + team * tier_.pitch();
    for (int k = begin + team; any_lane(k < end && has_room_); k += turns * teams) {
      Turn of[turns];
#pragma unroll
      for (int t = 0; t < turns; ++t) {
        const int entry = k + t * teams < end ? k + t * teams : 0;
        const int* const offsets = b.offsets + load_constant(a.columns + entry);
        of[t].factor = k + t * teams < end ? load_constant(a.values + entry) : T{};
        of[t].next = load_constant(offsets) + (thread_ & (lanes - 1));
        of[t].end = is_zero(of[t].factor) ? 0 : load_constant(offsets + 1);
      }
#pragma unroll
      for (Turn& turn : of) turn.load(b);
#pragma unroll
      for (Turn& turn : of) {
        while (turn.next < turn.end && has_room_) {
          const Turn now = turn;
          turn.next += lanes;
          turn.load(b);
          const int slot = slot_of(now.column);
          if constexpr (HasValues) sums[slot] = multiply_add(now.factor, now.value, sums[slot]);
        }
        if constexpr (HasValues) __syncwarp();
      }
    }
    synchronise();
    return length();
  }

  /// In the order of the columns.
  __device__ void write(int* columns, T* values) {
    const int count = length();
    for (int k = thread_; k < count; k += threads()) {
      const int column = listed_[k];
      int rank = 0;
      for (int l = 0; l < count; ++l) rank += listed_[l] < column ? 1 : 0;
      int slot = home_of(column);
      while (keys_[slot] != column) slot = after(slot);
      T sum = sums_[slot];
      for (int team = 1; team < 1 << tier_.log_teams; ++team) sum += sums_[team * tier_.pitch() + slot];
      columns[rank] = column;
      values[rank] = sum;
    }
  }

 private:
  static constexpr int empty = -1;

  /// A lane's next term from one entry of a.
  struct Turn {
    T factor;
    int next;
    int end;
    int column = 0;
    T value{};

    __device__ void load(const CsrPointers<T>& b) {
      if (next >= end) return;
      column = load_constant(b.columns + next);
      if constexpr (HasValues) value = load_constant(b.values + next);
    }
  };

  [[nodiscard]] __device__ int threads() const { return 1 << tier_.log_threads(); }
  [[nodiscard]] __device__ int& length() const { return keys_[1 << tier_.log_slots]; }
  [[nodiscard]] __device__ int after(int slot) const { return (slot + 1) & ((1 << tier_.log_slots) - 1); }
  [[nodiscard]] __device__ int home_of(int column) const {
    return static_cast<int>(static_cast<unsigned>(column) * 0x9e3779b1U >> (32 - tier_.log_slots));
  }
  __device__ void synchronise() const {
    if (tier_.log_threads() > log_warp) {
      __syncthreads();
    } else {
      __syncwarp();
    }
  }

  __device__ int slot_of(int column) {
    int slot = home_of(column);
    int held = atomicCAS(keys_ + slot, empty, column);
    for (int probes = 1; held != empty && held != column; ++probes) {
      if (probes >> tier_.log_slots != 0) {
        has_room_ = false;
        break;
      }
      slot = after(slot);
      held = atomicCAS(keys_ + slot, empty, column);
    }
    if (held == empty) {
      const int place = atomicAdd(&length(), 1);
      has_room_ = place < tier_.capacity();
      if (HasValues && has_room_) listed_[place] = column;
    }
    return slot;
  }

  Tier tier_;
  int thread_;
  int* keys_;
  int* listed_;
  T* sums_;
  bool has_room_ = true;
};

template <class T>
__global__ void __launch_bounds__(default_threads)
    count_kernel(CsrPointers<T> a, CsrPointers<T> b, Tier tier, Queue queue, std::int64_t* lengths) {
  Table<T, false> table(tier);
  const int row = queue.row_of_thread(tier);
  const int begin = row >= 0 ? a.offsets[row] : 0;
  const int end = row >= 0 ? a.offsets[row + 1] : 0;
  const bool tries = end - begin <= tier.longest_row;
  const int length = table.gather(a, b, begin, tries ? end : begin);
  if (row < 0 || !table.leads()) return;
  lengths[row] = length;
  if (!tries || length > tier.capacity()) queue.pass_on(row);
}

/// Raises `misfit` if a row has another length than `offsets` leave for it.
template <class T>
__global__ void __launch_bounds__(default_threads)
    fill_kernel(CsrPointers<T> a, CsrPointers<T> b, Tier tier, Queue queue, const int* offsets, int* columns,
                T* values, int* misfit) {
  Table<T, true> table(tier);
  const int row = queue.row_of_thread(tier);
  const int begin = row >= 0 ? a.offsets[row] : 0;
  const int end = row >= 0 ? a.offsets[row + 1] : 0;
  const int start = row >= 0 ? offsets[row] : 0;
  const int length = row >= 0 ? offsets[row + 1] - start : 0;
  const bool tries = end - begin <= tier.longest_row && length <= tier.capacity();
  if (table.gather(a, b, begin, tries ? end : begin) == length && tries) {
    table.write(columns + start, values + start);
  } else if (table.leads() && tries) {
    atomicOr(misfit, 1);
  } else if (table.leads()) {
    queue.pass_on(row);
  }
}

int log_above(double value, int least, int most) {
  return std::clamp(static_cast<int>(std::ceil(std::log2(std::max(value, 1.0)))), least, most);
}

double mean_length(std::int64_t entries, int rows) {
  return static_cast<double>(entries) / std::max(rows, 1);
}

struct RowList {
  Buffer<int> memory{};
  const int* rows = nullptr;
  int count = 0;
};

template <class T>
struct Product {
  Context& context;
  CsrPointers<T> a;
  CsrPointers<T> b;
  std::int64_t most_entries;
  double a_length = mean_length(a.nnz, a.rows);
  double b_length = mean_length(b.nnz, b.rows);
  /// More would leave room for only one block on a multiprocessor.
  std::size_t most_shared_bytes = std::min<std::size_t>(context.gpu().facts.shared_bytes_per_block, 96 << 10);
  int log_most_slots = Tier{0, 0, 12}.bytes_per_row(sizeof(T)) <= most_shared_bytes ? 12 : 11;
  /// The rows that no table holds, once a pass has found them, and their product.
  RowList long_rows{};
  SharedCsr<T> of_long_rows{};

  /// For so many rows, which are left after so many tiers. `scalar_bytes` is 0 for a count.
  [[nodiscard]] Tier tier_for(int log_slots, int rows, int earlier, std::size_t scalar_bytes) const {
    // With more slots to a thread, too few threads could run.
    const int fewest_lanes = std::clamp(log_slots - 5, 0, log_warp);
    const int log_lanes = log_above(b_length, fewest_lanes, log_warp);
    const double length = std::ldexp(a_length, 2 * earlier);
    const double idle_teams = std::ldexp(2048 * context.gpu().facts.multiprocessors, -log_lanes) / rows;
    const double teams = std::max(length / 16, std::min(length / 4, idle_teams));
    Tier tier{log_lanes, log_above(teams, 0, log_block - log_lanes), log_slots};
    while (tier.bytes_per_row(scalar_bytes) > most_shared_bytes) --tier.log_teams;
    tier.longest_row = static_cast<int>(std::clamp(4 * length, std::ldexp(64, tier.log_teams), 1e9));
    return tier;
  }

  /// Calls run(tier, queue, shape) on ever larger tables, until only the long rows are left.
  template <class Run>
  [[nodiscard]] RowList through_tiers(double first_slots, std::size_t scalar_bytes, Run run) const {
    // So few are not worth the launches of every size.
    constexpr int few_rows = 1024;
    const int log_last = log_above(1.34 * b.cols, 4, log_most_slots);
    const auto longest_row = static_cast<int>(std::clamp(8 * a_length, 2048.0, 1e9));
    Allocator& memory = context.allocator();
    RowList left{.count = a.rows};
    int log_slots = log_above(first_slots, 2, log_last - 1);
    for (int earlier = 0; left.count > long_rows.count; ++earlier) {
      const bool is_last = log_slots >= log_last || left.count < few_rows;
      Tier tier = tier_for(is_last ? log_last : log_slots, left.count, earlier, scalar_bytes);
      tier.longest_row = is_last ? longest_row : std::min(tier.longest_row, longest_row);
      const std::size_t bytes = tier.bytes_per_row(scalar_bytes);
      int tables = std::max(default_threads / 2 >> tier.log_threads(), 1);
      // That much needs no asking for, and only a table with values is larger.
      while (tables > 1 && tables * bytes > 48 << 10) tables /= 2;
      auto overflow = memory.uninitialised<int>(1 + left.count);
      int* const count = overflow.data();
      memory.clear(count, sizeof *count);
      run(tier, Queue{left.rows, left.count, count},
          Launch{ceil_div(left.count, tables), tables << tier.log_threads(), tables * bytes});
      left = {std::move(overflow), count + 1, memory.read(count)};
      if (is_last) break;
      log_slots = tier.log_slots + 2;
    }
    return left;
  }

  /// False if they have too many terms.
  bool form_long_rows(RowList rows) {
    long_rows = std::move(rows);
    if (long_rows.count == 0) return true;
    of_long_rows =
        product_by_sorting(context, a, b, long_rows.rows, long_rows.count, most_entries + a.nnz + b.nnz);
    return of_long_rows != nullptr;
  }

  /// Empty if there are too many entries.
  Buffer<int> count() {
    Allocator& memory = context.allocator();
    const auto starts = memory.uninitialised<std::int64_t>(a.rows + 1);
    std::int64_t* const start = starts.data();
    const auto run = [&](const Tier& tier, const Queue& queue, const Launch& shape) {
      launch(count_kernel<T>, shape, memory.stream(), a, b, tier, queue, start);
    };
    // Most products have two terms or more to an entry.
    if (!form_long_rows(through_tiers(std::max(0.75 * a_length * b_length, 16.0), 0, run))) return {};
    if (of_long_rows) {
      context.for_each(long_rows.count, [start, rows = long_rows.rows, of = of_long_rows->offsets] __device__(
                                            std::int64_t r) { start[rows[r]] = of[r + 1] - of[r]; });
    }
    if (context.exclusive_sum(start, starts.size()) > most_entries) return {};
    auto offsets = memory.uninitialised<int>(a.rows + 1);
    context.for_each(a.rows + 1, [start, to = offsets.data()] __device__(std::int64_t row) {
      to[row] = static_cast<int>(start[row]);
    });
    return offsets;
  }

  /// Null if these are not the product's offsets.
  SharedCsr<T> fill(Buffer<int> offsets) {
    Allocator& memory = context.allocator();
    const int* const offset = offsets.data();
    const int entries = memory.read(offset + a.rows);
    auto columns = memory.uninitialised<int>(entries);
    auto values = memory.uninitialised<T>(entries);
    const auto misfit = memory.zeroed<int>(1);
    allow_all_shared_memory(fill_kernel<T>);
    RowList left = through_tiers(3 * mean_length(entries, a.rows), sizeof(T),
                                 [&](const Tier& tier, const Queue& queue, const Launch& shape) {
                                   launch(fill_kernel<T>, shape, memory.stream(), a, b, tier, queue, offset,
                                          columns.data(), values.data(), misfit.data());
                                 });
    if (memory.read(misfit.data()) != 0) return nullptr;
    if (!of_long_rows && !form_long_rows(std::move(left))) return nullptr;
    if (of_long_rows && !place_long_rows(offset, columns.data(), values.data())) return nullptr;
    return owning_csr(a.rows, b.cols, std::move(offsets), std::move(columns), std::move(values));
  }

  /// False if one has another length than `offsets` leave for it.
  bool place_long_rows(const int* offsets, int* columns, T* values) const {
    const auto misfits = context.allocator().template zeroed<int>(1);
    const CsrPointers<T> from = of_long_rows->pointers();
    const int* const rows = long_rows.rows;
    context.for_each(from.rows, [=, flag = misfits.data()] __device__(std::int64_t r) {
      if (offsets[rows[r] + 1] - offsets[rows[r]] != from.offsets[r + 1] - from.offsets[r]) atomicOr(flag, 1);
    });
    if (context.allocator().read(misfits.data()) != 0) return false;
    context.for_each(from.nnz, [=] __device__(std::int64_t k) {
      const int r = lower_bound(from.offsets, 0, from.rows, k + 1) - 1;
      const std::int64_t place = offsets[rows[r]] + k - from.offsets[r];
      columns[place] = from.columns[k];
      values[place] = from.values[k];
    });
    return true;
  }
};

template <class T>
SharedCsr<T> product_with(Context& context, const CsrPointers<T>& a, const CsrPointers<T>& b,
                          std::int64_t most_entries, Buffer<int> likely_offsets) {
  const DeviceScope scope(context.gpu().index);
  if (likely_offsets.size() == a.rows + 1) {
    const SharedCsr<T> found = Product<T>{context, a, b, most_entries}.fill(std::move(likely_offsets));
    if (found) return found->nnz <= most_entries ? found : nullptr;
  }
  Product<T> product{context, a, b, most_entries};
  Buffer<int> offsets = product.count();
  return offsets.data() != nullptr ? product.fill(std::move(offsets)) : nullptr;
}

}  // namespace

template <class T>
SharedCsr<T> product_of(Context& context, const CsrPointers<T>& a, const CsrPointers<T>& b,
                        std::int64_t most_entries) {
  return product_with(context, a, b, most_entries, {});
}

template <class T>
SharedCsr<T> triple_product(Context& context, const CsrPointers<T>& r, const CsrPointers<T>& a,
                            const CsrPointers<T>& p, std::int64_t most_entries, ProductOffsets& kept) {
  const std::int64_t most_between = std::max(3 * most_entries, std::int64_t{2} * a.nnz);
  const SharedCsr<T> ap =
      product_with(context, a, p, std::min(most_between, default_block_entries), std::move(kept[0]));
  if (!ap) return nullptr;
  SharedCsr<T> rap = product_with(context, r, ap->pointers(), most_entries, std::move(kept[1]));
  if (rap) kept = {std::move(ap->own_offsets), context.allocator().copy_of(rap->offsets, r.rows + 1)};
  return rap;
}

#define WARPSOLVE_INSTANTIATE(T)                                                                          \
  template SharedCsr<T> product_of(Context&, const CsrPointers<T>&, const CsrPointers<T>&, std::int64_t); \
  template SharedCsr<T> triple_product(Context&, const CsrPointers<T>&, const CsrPointers<T>&,            \
                                       const CsrPointers<T>&, std::int64_t, ProductOffsets&);
WARPSOLVE_INSTANTIATE(double)
WARPSOLVE_INSTANTIATE(Complex<double>)

}  // namespace warpsolve::detail::cuda
