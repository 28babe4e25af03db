#pragma once

#include <cstdlib>
#include <filesystem>

namespace warpsolve::testing {

/// The folder of published matrices. They belong to others, so tests skip where it is absent.
inline std::filesystem::path corpus_folder() {
  const char* chosen = std::getenv("WARPSOLVE_CORPUS");  // NOLINT(concurrency-mt-unsafe): nothing sets it
  return chosen != nullptr ? chosen : WARPSOLVE_SOURCE_DIR "/../shared/corpus";
}

inline bool have_corpus() { return std::filesystem::exists(corpus_folder() / "expected.json"); }

}  // namespace warpsolve::testing
