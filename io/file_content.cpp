#include "io/file_content.hpp"

#include <algorithm>
#include <utility>

#include "io/pipeline.hpp"

namespace warpsolve::detail {

void for_each_piece(const FileContent& content, int threads, const std::function<void(Piece&)>& encode,
                    const std::function<void(const Piece&)>& deliver) {
  // Up to about 1 MB of text: it stays in cache, and is long enough to compress well.
  constexpr std::int64_t items_per_piece = 1 << 14;
  ThreadPool pool(content.items <= items_per_piece ? 1 : threads);
  std::int64_t taken = 0;
  bool started = false;
  run_pipeline<Piece>(
      pool,
      [&](Piece& piece) {
        piece.first = taken;
        piece.last = taken = std::min(taken + items_per_piece, content.items);
        return !std::exchange(started, true) || piece.first < piece.last;
      },
      [&](Piece& piece) {
        piece.bytes.assign(piece.first == 0 ? content.header : "");
        if (piece.first < piece.last) content.print(piece.first, piece.last, piece.bytes);
        encode(piece);
      },
      [&](const Piece& piece) { deliver(piece); });
}

void write_content(OutputFile& file, const FileContent& content, int threads) {
  for_each_piece(
      content, threads, [&](Piece& piece) { file.encode(piece.bytes); },
      [&](const Piece& piece) { file.write_encoded(piece.bytes); });
}

}  // namespace warpsolve::detail
