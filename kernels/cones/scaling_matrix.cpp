#include "kernels/cones/scaling_matrix.hpp"

#include <warpsolve/csr.hpp>

#include "kernels/core/errors.hpp"

namespace warpsolve::detail::cones {
namespace {

using Kind = ScalingEntry::Kind;

struct Builder {
  int unscaled;
  ScalingMatrix made{};

  void add(int column, ScalingEntry entry) {
    made.columns.push_back(column);
    made.entries.push_back(entry);
  }
  void end_row() { made.offsets.push_back(std::ssize(made.columns)); }

  /// `extra` is the first of a long cone's own two rows.
  void add_cone(int head, int end, int extra) {
    for (int i = head; i < end; ++i, end_row()) {
      if (end - head <= longest_dense_cone) {
        for (int j = head; j < end; ++j) add(unscaled + j, {Kind::dense, head, i, j});
        continue;
      }
      add(unscaled + i, {Kind::of_d, head, i});
      if (i != head) add(extra, {Kind::of_v, head, i});
      add(extra + 1, {Kind::of_u, head, i});
    }
  }

  void add_extra_rows(int head, int end, int extra) {
    for (int i = head + 1; i < end; ++i) add(unscaled + i, {Kind::of_v, head, i});
    add(extra, {Kind::plus_one, head, head});
    end_row();
    for (int i = head; i < end; ++i) add(unscaled + i, {Kind::of_u, head, i});
    add(extra + 1, {Kind::minus_one, head, head});
    end_row();
  }
};

}  // namespace

ScalingMatrix scaling_matrix(const Partition& partition, std::int64_t unscaled) {
  const std::int64_t length = unscaled + partition.length();
  if (length > max_dimension / 2) {
    refuse("the scaling's matrix takes at most {} elements, and these cones have {}", max_dimension / 2,
           length);
  }
  Builder builder{static_cast<int>(unscaled)};
  for (int i = 0; i < unscaled; ++i, builder.end_row()) builder.add(i, {});
  for (const bool is_extra : {false, true}) {
    auto extra = static_cast<int>(length);
    for (std::int64_t cone = 0; cone < partition.count(); ++cone) {
      const auto head = static_cast<int>(partition.start(cone));
      const auto end = static_cast<int>(partition.start(cone + 1));
      if (!is_extra) builder.add_cone(head, end, extra);
      if (end - head <= longest_dense_cone) continue;
      if (is_extra) builder.add_extra_rows(head, end, extra);
      extra += 2;
    }
  }
  return std::move(builder.made);
}

}  // namespace warpsolve::detail::cones
