// The layouts' geometry and index arithmetic, on seeded random sizes for each card and scalar size.
#include <gtest/gtest.h>

#include <map>
#include <random>
#include <set>

#include "kernels/plan/bundle_shape.hpp"
#include "kernels/plan/panel_shape.hpp"
#include "kernels/plan/patch_shape.hpp"
#include "kernels/plan/resident_shape.hpp"
#include "kernels/plan/row_shape.hpp"
#include "kernels/plan/slab_shape.hpp"
#include "kernels/plan/star_shape.hpp"
#include "kernels/plan/strip_shape.hpp"
#include "tests/plan/cards.hpp"

namespace warpsolve::detail {
namespace {

class Shapes : public ::testing::TestWithParam<std::tuple<int, int>> {
 protected:
  /// Evenly spread over the orders of magnitude.
  int up_to_bits(int bits) { return 1 + static_cast<int>(random() % (2U << (random() % bits))); }

  MatrixStatistics dense_matrix(int bits) {
    const std::int64_t rows = up_to_bits(bits);
    const std::int64_t cols = up_to_bits(bits);
    return {rows, cols, rows * cols, bytes, cols};
  }

  std::vector<int> offsets_of(int rows, int length_bits) {
    std::vector<int> offsets{0};
    while (std::ssize(offsets) <= rows) offsets.push_back(offsets.back() + up_to_bits(length_bits) - 1);
    return offsets;
  }

  DeviceFacts card = cards[std::get<0>(GetParam())];
  int bytes = std::get<1>(GetParam());
  std::mt19937 random{7};
};

TEST_P(Shapes, ATilesCellsAreDistinctAndInCsrOrder) {
  int expected = 0;
  for (int row = 0; row < tile_rows_for(bytes); ++row) {
    for (int column = 0; column < tile_columns; ++column) {
      const Cell cell = cell_at(row, column);
      ASSERT_EQ(cell.run * warp_size + cell.lane, expected++);
    }
  }
  EXPECT_EQ(record_units_for(expected, bytes) * sizeof(RecordUnit),
            sizeof(TileHeader) + static_cast<std::size_t>(expected) * bytes);
}

TEST_P(Shapes, BitmapBlocksCoverTheColumnsAndAllRunAtOnce) {
  for (int trial = 0; trial < 500; ++trial) {
    const MatrixStatistics matrix = dense_matrix(14);
    const BitmapShape shape = bitmap_shape(matrix, card).value();
    const int values = static_cast<int>(random() % (tile_rows_for(bytes) * tile_columns + 1));
    const BitmapStaging staging = bitmap_staging(shape, record_units_for(values, bytes), card);
    const int together = ceil_div(shape.blocks(), card.multiprocessors);
    ASSERT_GE(shape.grid_columns * shape.across * tile_columns, matrix.cols);
    ASSERT_LE(shape.across * shape.down, bitmap_warps);
    ASSERT_LE(together, bitmap_blocks_per_multiprocessor(bytes));
    ASSERT_LE(together * (staging.bytes(shape.across * shape.down) + 2048),
              card.shared_bytes_per_multiprocessor);
  }
}

TEST_P(Shapes, ResidentBitmapBlocksCoverTheMatrixAndFitTheChip) {
  int fitted = 0;
  for (int trial = 0; trial < 500; ++trial) {
    const MatrixStatistics matrix = dense_matrix(13);
    const auto shape = resident_bitmap_shape(matrix, card);
    if (!shape) continue;
    ++fitted;
    ASSERT_GE(shape->grid_columns * shape->width(), matrix.cols);
    ASSERT_GE(shape->grid_rows * shape->height, matrix.rows);
    ASSERT_EQ(shape->threads(), resident_threads);
    ASSERT_LE(std::max(shape->width(), shape->height), resident_threads);
    ASSERT_LE(shape->blocks(), card.multiprocessors);
    ASSERT_LE(shape->shared_scalars() * bytes + resident_static_bytes, card.shared_bytes_per_block);
  }
  EXPECT_GT(fitted, 250);
}

TEST_P(Shapes, ResidentRowsAreAllOwnedWithinEachBlocksRoom) {
  const auto expect_partition = [&](const std::vector<int>& bounds, const std::vector<int>& offsets,
                                    int entries) {
    ASSERT_EQ(bounds.front(), 0);
    ASSERT_EQ(bounds.back(), std::ssize(offsets) - 1);
    ASSERT_LE(std::ssize(bounds) - 1, card.multiprocessors);
    for (std::size_t k = 1; k < bounds.size(); ++k) {
      ASSERT_LE(bounds[k] - bounds[k - 1], resident_workers);
      ASSERT_LE(offsets[bounds[k]] - offsets[bounds[k - 1]], entries);
    }
  };
  int fitted = 0;
  for (int trial = 0; trial < 100; ++trial) {
    const std::vector<int> rows = offsets_of(up_to_bits(14), 6);
    const std::vector<int> columns = offsets_of(up_to_bits(14), 6);
    const auto shape = resident_rows_shape(rows, columns, bytes, card);
    if (!shape) continue;
    ++fitted;
    ASSERT_EQ(shape->row_bounds.size(), shape->column_bounds.size());
    ASSERT_LE(shape->entries * resident_entry_bytes(bytes) + resident_static_bytes,
              card.shared_bytes_per_block);
    expect_partition(shape->row_bounds, rows, shape->entries);
    expect_partition(shape->column_bounds, columns, shape->entries);
  }
  EXPECT_GT(fitted, 50);
}

TEST_P(Shapes, APanelTileHoldsItsLongestRow) {
  for (const int blocks : {1, 3}) {
    const PanelShape shape = panel_shape({1 << 20, 1 << 20, 1 << 26, bytes, 64}, card, blocks);
    EXPECT_LE(shape.widest, contested);
    for (int pitch = warp_size; pitch <= shape.widest; pitch += warp_size) {
      ASSERT_LE(blocks * (1 + shape.copies_of_g(pitch)) * pitch * bytes,
                card.shared_bytes_per_multiprocessor - 1024 * blocks);
    }
    for (int length = 0; length <= longest_panel_row(bytes); ++length) {
      const PanelTile tile = tile_from(3, 5000, length, shape.threads, panel_steps_for(bytes));
      ASSERT_GE(tile.steps << tile.log_lanes, length);
      ASSERT_LE(tile.steps, panel_steps_for(bytes));
      ASSERT_LE(1 << tile.log_lanes, warp_size);
      ASSERT_EQ(tile.rows << tile.log_lanes, shape.threads);
    }
  }
}

TEST_P(Shapes, OnlyWholeChunksInsideALongRowAreSummedBeforehand) {
  for (int trial = 0; trial < 2000; ++trial) {
    const RowShape shape = row_shape(up_to_bits(20), up_to_bits(28), card);
    const int begin = up_to_bits(20);
    const int end = begin + up_to_bits(16);
    const auto [first, last] = shape.chunks_of(begin, end);
    ASSERT_EQ(last > first, shape.is_long(end - begin));
    if (last == first) continue;
    ASSERT_EQ(((first << shape.log_chunk) - begin) >> shape.log_chunk, 0);
    ASSERT_EQ((end - (last << shape.log_chunk)) >> shape.log_chunk, 0);
  }
}

TEST_P(Shapes, StripsCoverTheColumnsAndStagedOnesFitSharedMemory) {
  for (int trial = 0; trial < 2000; ++trial) {
    const MatrixStatistics matrix{up_to_bits(22), up_to_bits(24), up_to_bits(30), bytes};
    const StripShape shape = strip_shape(matrix, card);
    ASSERT_EQ(ceil_div(matrix.cols, shape.width), shape.strips);
    if (shape.staged) {
      ASSERT_LE(shape.width, std::min<std::int64_t>(1 << 15, card.shared_bytes_per_block / bytes));
    }
  }
}

TEST_P(Shapes, RunsOfChunksFitTheBlocksAndTakeEquallyLong) {
  constexpr int warps = 32;
  constexpr int staging = 48;
  for (int trial = 0; trial < 300; ++trial) {
    std::vector<int> first_chunk{0};
    std::vector<int> strip_of;
    for (int strip = 0, strips = 1 + up_to_bits(6); strip < strips; ++strip) {
      const bool is_empty = strip != trial % strips && up_to_bits(3) < 2;
      strip_of.insert(strip_of.end(), is_empty ? 0 : 1 + up_to_bits(13), strip);
      first_chunk.push_back(static_cast<int>(strip_of.size()));
    }
    const std::vector<ChunkRun> runs = deal_chunks(first_chunk, warps, card.multiprocessors);
    ASSERT_LE(std::ssize(runs) - 1, card.multiprocessors);
    ASSERT_EQ(runs.front().first_chunk, 0);
    ASSERT_EQ(runs.back().first_chunk, first_chunk.back());
    std::vector<int> costs;
    for (std::size_t k = 0; k + 1 < runs.size(); ++k) {
      ASSERT_LT(runs[k].first_chunk, runs[k + 1].first_chunk);
      ASSERT_EQ(runs[k].first_strip, strip_of[runs[k].first_chunk]);
      int cost = 1;
      for (int chunk = runs[k].first_chunk + 1; chunk < runs[k + 1].first_chunk; ++chunk)
        cost += strip_of[chunk] != strip_of[chunk - 1] ? 1 + staging : 1;
      costs.push_back(cost);
    }
    // The last run takes what is left.
    for (std::size_t k = 0; k + 1 < costs.size(); ++k) ASSERT_GE(costs[k], std::ranges::max(costs) - staging);
  }
}

TEST_P(Shapes, EachSlabHasARunOfSlotsOfItsOwn) {
  const std::vector<int> offsets = offsets_of(150, 15);
  const SlabShape shape = slab_shape(offsets.back(), bytes, 1, card);
  ASSERT_EQ(ceil_div(offsets.back(), shape.entries), shape.slabs);
  ASSERT_LE(slab_threads * slab_steps_for(bytes), most_slab_slots(bytes, card));
  for (std::size_t row = 1; row < offsets.size(); ++row) {
    const int begin = offsets[row - 1];
    const int end = offsets[row];
    std::map<int, int> slab_of_slot;
    for (int k = begin; k < end; ++k) {
      const auto [place, is_new] =
          slab_of_slot.try_emplace(shape.slot_in_row(begin, end, k), k / shape.entries);
      ASSERT_EQ(place->second, k / shape.entries);
      ASSERT_TRUE(!is_new || place->first == std::ssize(slab_of_slot) - 1);
      ASSERT_TRUE(is_new || k % shape.entries != 0);
    }
    ASSERT_EQ(std::ssize(slab_of_slot), shape.slots_of_row(begin, end));
  }
}

TEST_P(Shapes, StarWalksVisitEachRowOnce) {
  for (int trial = 0; trial < 30; ++trial) {
    const int rows = 40 + up_to_bits(16);
    const int line = warp_size + up_to_bits(10);
    const int plane = star_warps * line + up_to_bits(12);
    const bool has_planes = trial % 2 == 1;
    const std::vector<int> offsets =
        has_planes ? std::vector{-plane, -line, -1, 0, 1, line, plane} : std::vector{-line, -1, 0, 1, line};
    const StarShape shape = star_shape({rows, rows}, offsets, 150, card).value();
    ASSERT_LE(shape.blocks, 150);
    std::vector<int> visits(rows);
    for (int number = 0; number < shape.blocks * star_threads; ++number) {
      const int block = number / star_threads;
      const int thread = number % star_threads;
      const StarPlace place = has_planes ? shape.in_planes(block, thread) : shape.in_lines(block, thread);
      for (int k = 0, row = place.row; place.active && k < shape.walk && row < rows; ++k, row += shape.stride)
        ++visits[row];
    }
    ASSERT_EQ(visits, std::vector<int>(rows, 1));
  }
  EXPECT_FALSE(star_shape({9000, 9000}, {-90, -1, 0, 1, 91}, 5000, card));
  EXPECT_FALSE(star_shape({9000, 9000}, {-90, -2, 0, 2, 90}, 5000, card));
}

INSTANTIATE_TEST_SUITE_P(Cards, Shapes,
                         ::testing::Combine(::testing::Range(0, 3), ::testing::Values(4, 8, 16)));

TEST(StripPlaces, ArePermutations) {
  const auto is_permutation = [](int count, auto place) {
    std::set<std::int64_t> seen;
    for (int k = 0; k < count; ++k) seen.insert(place(k));
    return std::ssize(seen) == count && *seen.begin() == 0 && *seen.rbegin() == count - 1;
  };
  for (const int entries : {8, 16}) {
    for (const int bytes : {1, 2, 4, 8, 16}) {
      EXPECT_TRUE(is_permutation(entries * warp_size, [=](int k) {
        return place_in_chunk(elements_per_load(bytes, entries), k / entries, k % entries);
      }));
    }
  }
  for (const int width : {32, 96, 4128, 1 << 15}) EXPECT_TRUE(is_permutation(width, swizzled));
}

TEST(BundlePieces, CoverTheirRowAndFitABundle) {
  for (const BundleShape shape : {BundleShape{}, bundle_shape(1000, h100), bundle_shape(30000000, h100)}) {
    for (std::int64_t length = 1; length < 1 << 30; length += 1 + length / 7) {
      const int piece = shape.piece_of(static_cast<int>(length));
      const std::int64_t pieces = shape.pieces_of(static_cast<int>(length));
      ASSERT_LE(piece, longest_piece);
      ASSERT_TRUE((pieces - 1) * piece < length && length <= pieces * piece) << length;
      ASSERT_TRUE(pieces == 1 || length > shape.piece_entries) << length;
    }
  }
}

TEST(Patches, TakeAnyRowThatIsAllowedAndCodeEveryEntryBelowTheFlag) {
  for (int steps = 0; steps <= longest_patch_row; ++steps) {
    EXPECT_TRUE(fits_patch(1, steps, steps));
    for (int rows = 1; fits_patch(rows, 0, steps); ++rows)
      ASSERT_LE(patch_pitch(rows) * steps, ends_patch_segment);
  }
  for (unsigned row = 0; row < most_patch_rows; ++row) {
    for (const int bytes : {4, 8, 16}) {
      ASSERT_EQ(patch_place(patch_place(row, bytes), bytes), row);
      ASSERT_EQ(patch_place(row, bytes) / warp_size, row / warp_size);
    }
  }
}

TEST(StripSegments, ARowHasOneForEachChunkThatItTouches) {
  for (int begin = 0; begin < 20; ++begin) {
    std::set<int> touched;
    for (int end = begin; end < 40; touched.insert(end++ / 8))
      ASSERT_EQ(chunks_touched(begin, end, 8), std::ssize(touched));
  }
}

}  // namespace
}  // namespace warpsolve::detail
