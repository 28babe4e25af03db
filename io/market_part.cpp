#include "io/market_part.hpp"

#include <algorithm>
#include <memory>

#include "io/entry_parser.hpp"
#include "io/file_reader.hpp"
#include "io/input_file.hpp"
#include "io/large_arrays.hpp"
#include "io/limits.hpp"
#include "io/market_header.hpp"
#include "io/pipeline.hpp"
#include "kernels/core/errors.hpp"

namespace warpsolve::detail {
namespace {

class FileRange final : public ByteSource {
 public:
  FileRange(const InputFile& file, std::int64_t begin, std::int64_t end)
      : ByteSource(file.name()), file_(file), next_(begin), end_(end) {}

  std::size_t read(char* buffer, std::size_t size) override {
    const auto count = std::min(size, static_cast<std::size_t>(end_ - next_));
    file_.read_at(next_, buffer, count);
    next_ += static_cast<std::int64_t>(count);
    return count;
  }
  [[nodiscard]] std::optional<std::int64_t> size() const override { return std::nullopt; }

 private:
  const InputFile& file_;
  std::int64_t next_;
  std::int64_t end_;
};

/// The first place after `offset` where a line starts, or the file's end.
std::int64_t next_line_start(const InputFile& file, std::int64_t offset) {
  std::string text(1 << 12, '\0');
  for (bool ended = false; offset < *file.size();) {
    text.resize(FileRange(file, offset, *file.size()).read(text.data(), text.size()));
    for (const char c : text) {
      if (c == '\n') return offset + 1;
      if (ended) return offset;
      ended = c == '\r';
      ++offset;
    }
  }
  return *file.size();
}

}  // namespace

FileHeader read_divisible_header(const std::filesystem::path& path) {
  std::error_code error;
  if (path == "-" || std::filesystem::is_other(path, error))
    refuse("each rank reads its own part of {}, so it must be a file and not a pipe", path.string());
  const FileReader reader(path, Role::matrix);
  if (reader.header().kind != FileKind::matrix_market || InputFile(path).is_gzipped()) {
    refuse("each rank reads its own part of {}, so it must be a plain .mtx file: gunzip or convert it first",
           reader.name());
  }
  reader.check_emptiness(0);
  return reader.header();
}

std::size_t digest_of_samples(const std::filesystem::path& path) {
  constexpr std::int64_t samples = 64;
  const InputFile file(path);
  const std::int64_t size = file.size().value();
  std::string text = std::to_string(size);
  std::string sample(1 << 12, '\0');
  for (std::int64_t k = 0; k < samples; ++k)
    text.append(sample, 0, FileRange(file, size / samples * k, size).read(sample.data(), sample.size()));
  return std::hash<std::string>{}(text);
}

template <Scalar T>
MarketPart<T> read_market_part(const std::filesystem::path& path, int part, int parts, ThreadPool& pool) {
  const InputFile file(path);
  const std::int64_t size = file.size().value();
  LineSource start(std::make_unique<FileRange>(file, 0, size));
  const FileHeader header = read_market_header(start);
  const std::int64_t body = std::min(start.bytes_taken(), size);
  const auto boundary = [&](int k) {
    return k == 0 ? body : k == parts ? size : next_line_start(file, body + (size - body) / parts * k);
  };
  LineSource source(std::make_unique<FileRange>(file, boundary(part), boundary(part + 1)));

  MarketPart<T> found;
  const auto add = [&](const ParsedBlock<T>& parsed) {
    const auto append = [](auto& all, const auto& more) { all.insert(all.end(), more.begin(), more.end()); };
    check_memory(fmt::format("a rank's entries of {}", file.name()), std::ssize(found.entries.values),
                 sizeof(T) + 8);
    append(found.entries.rows, parsed.entries.rows);
    append(found.entries.columns, parsed.entries.columns);
    append(found.entries.values, parsed.entries.values);
    found.lines += parsed.lines;
    found.lost_a_value = found.lost_a_value || parsed.lost_a_value;
  };
  try {
    run_pipeline<ParsedBlock<T>>(
        pool, [&](ParsedBlock<T>& next) { return source.take(next.block); },
        EntryParser<T>(header, Infinities::refused), add);
  } catch (const BadLine& fault) {
    found.lines += fault.lines_before;
    found.fault = fault.what();
  }
  return found;
}

#define WARPSOLVE_INSTANTIATE(T) \
  template MarketPart<T> read_market_part(const std::filesystem::path&, int, int, ThreadPool&);
WARPSOLVE_FOR_EACH_SCALAR(WARPSOLVE_INSTANTIATE)

}  // namespace warpsolve::detail
