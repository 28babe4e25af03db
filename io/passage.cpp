#include "io/passage.hpp"

#include <algorithm>
#include <utility>

#include "io/pipeline.hpp"

namespace warpsolve::detail {

void for_each_piece(const Passage& passage, int threads, const std::function<void(Piece&)>& encode,
                    const std::function<void(const Piece&)>& deliver) {
  // Up to about 1 MB of text: it stays in cache, and is long enough to compress well.
  constexpr std::int64_t items_per_piece = 1 << 14;
  ThreadPool pool(passage.items <= items_per_piece ? 1 : threads);
  std::int64_t taken = 0;
  bool started = false;
  run_pipeline<Piece>(
      pool,
      [&](Piece& piece) {
        piece.first = taken;
        piece.last = taken = std::min(taken + items_per_piece, passage.items);
        return !std::exchange(started, true) || piece.first < piece.last;
      },
      [&](Piece& piece) {
        piece.bytes.assign(piece.first == 0 ? passage.header : "");
        if (piece.first < piece.last) passage.print(piece.first, piece.last, piece.bytes);
        encode(piece);
      },
      [&](const Piece& piece) { deliver(piece); });
}

void write_passage(OutputFile& file, const Passage& passage, int threads) {
  for_each_piece(
      passage, threads, [&](Piece& piece) { file.encode(piece.bytes); },
      [&](const Piece& piece) { file.write_encoded(piece.bytes); });
}

}  // namespace warpsolve::detail
