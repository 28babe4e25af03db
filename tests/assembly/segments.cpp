// pack, unpack and fill. Each works inside a larger array, whose other bytes must stay as they were.
#include <array>
#include <numeric>

#include "tests/assembly/place.hpp"

namespace warpsolve::testing {
namespace {

using Bytes = std::vector<std::uint8_t>;

class Copies : public AssemblyTest {
 protected:
  Bytes random_bytes(std::size_t count) {
    std::vector<std::uint64_t> words(count / sizeof(std::uint64_t) + 1);
    for (std::uint64_t& word : words) word = random();
    const auto* bytes = reinterpret_cast<const std::uint8_t*>(words.data());
    return {bytes, bytes + count};
  }
};

template <class T>
class Packing : public Copies {
 protected:
  void expect_round_trip(const std::vector<std::int64_t>& lengths, std::size_t shift) {
    // The buffers lie in a shuffled order, with gaps.
    std::vector<std::size_t> order(lengths.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::shuffle(order, random);
    std::vector<std::size_t> starts(lengths.size());
    std::size_t arena_bytes = 0;
    for (const std::size_t k : order) {
      starts[k] = arena_bytes + between(0, 2) * sizeof(T);
      arena_bytes = starts[k] + lengths[k] * sizeof(T);
    }
    Bytes separate = random_bytes(arena_bytes + 16);
    const Held arena(separate);
    std::vector<SpanHere<T>> buffers;
    Bytes together = random_bytes(shift);
    for (std::size_t k = 0; k < lengths.size(); ++k) {
      buffers.emplace_back(reinterpret_cast<T*>(arena.data() + starts[k]), lengths[k]);
      together.insert(together.end(), &separate[starts[k]], &separate[starts[k] + lengths[k] * sizeof(T)]);
    }
    const auto segments = assembler.segments(buffers);
    ASSERT_EQ(segments.length(), (together.size() - shift) / sizeof(T));
    together.resize(together.size() + 16);
    Bytes blank = together;
    std::fill(blank.begin() + shift, blank.end() - 16, 0xab);
    const Held packed(blank);
    assembler.pack(segments, SpanHere<T>(reinterpret_cast<T*>(packed.data() + shift), segments.length()));
    EXPECT_TRUE(same_bits(packed.read(), together));

    const Bytes fresh = random_bytes(together.size());
    const Held source(fresh);
    assembler.unpack(SpanHere<T>(reinterpret_cast<T*>(source.data() + shift), segments.length()), segments);
    for (std::size_t k = 0, at = shift; k < lengths.size(); at += lengths[k++] * sizeof(T)) {
      std::copy_n(&fresh[at], lengths[k] * sizeof(T), &separate[starts[k]]);
    }
    EXPECT_TRUE(same_bits(arena.read(), separate));
  }
};
using Elements = ::testing::Types<std::uint8_t, std::int16_t, float, double, std::complex<double>>;
TYPED_TEST_SUITE(Packing, Elements);

TYPED_TEST(Packing, AnyLengthsGoThereAndBack) {
  const auto random_lengths = [&](int count, int longest) {
    std::vector<std::int64_t> lengths(count);
    for (std::int64_t& length : lengths) length = this->between(0, longest);
    return lengths;
  };
  for (const std::size_t shift : {std::size_t{0}, alignof(TypeParam)}) {
    this->expect_round_trip({}, shift);
    this->expect_round_trip({0, 0}, shift);
    this->expect_round_trip({1}, shift);
    this->expect_round_trip({0, 256, 0, 2048, 1, 70001, 0, 3}, shift);
    this->expect_round_trip(random_lengths(3000, 1), shift);
    this->expect_round_trip(random_lengths(2000, 40), shift);
    this->expect_round_trip(random_lengths(60, 1500), shift);
  }
}

using PackingBytes = Packing<std::uint8_t>;

// From 8 MB of single bytes on, a GPU's warp takes several rounds and carries its place between them.
TEST_F(PackingBytes, ManyRoundsOfMixedLengths) {
  std::vector<std::int64_t> lengths(9000);
  for (std::int64_t& length : lengths) length = between(0, between(0, 1) == 0 ? 20 : 4000);
  expect_round_trip(lengths, 3);
}

TEST_F(Copies, OverlapsAreRefusedOnlyWhereTheyMatter) {
  const std::vector<float> values{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11};
  const Held all(values);
  const auto part = [&](int first, std::size_t length) {
    return SpanHere<float>(all.data() + first, length);
  };
  const auto nested = assembler.segments(std::array{part(1, 1), part(11, 0), part(0, 4)});
  EXPECT_FAILS(assembler.unpack(part(4, 5), nested), "buffers 0 and 2 overlap");
  EXPECT_FAILS(assembler.pack(nested, part(3, 5)), "packed overlaps buffer 2");
  EXPECT_FAILS(assembler.pack(nested, part(4, 6)),
               "packed has 6 elements, but the buffers' lengths add up to 5");
  EXPECT_EQ(all.read(), values);
  assembler.pack(nested, part(4, 5));
  EXPECT_EQ(all.read(), (std::vector<float>{0, 1, 2, 3, 1, 0, 1, 2, 3, 9, 10, 11}));

  EXPECT_FAILS(assembler.segments(std::array{part(0, 1), SpanHere<float>(static_cast<float*>(nullptr), 1)}),
               "buffer 1: it is a null pointer");
  EXPECT_FAILS(assembler.segments(std::vector(3, part(0, std::size_t{1} << 60U))), "more than 63 bits");
  EXPECT_FAILS(assembler.fill(part(0, std::size_t{1} << 61U), 1), "overflows 63 bits");
}

template <class T>
class Filling : public Copies {};
/// These need no alignment, so they can start at every byte.
using Patterns = ::testing::Types<std::uint8_t, std::array<std::uint8_t, 2>, std::array<std::uint8_t, 4>,
                                  std::array<std::uint8_t, 8>, std::array<std::uint8_t, 16>>;
TYPED_TEST_SUITE(Filling, Patterns);

TYPED_TEST(Filling, EveryLengthAndAlignment) {
  constexpr std::size_t width = sizeof(TypeParam);
  std::vector<std::size_t> lengths(150 / width + 2);
  std::iota(lengths.begin(), lengths.end(), 0);
  for (const std::size_t bytes : {16384, 300000})
    lengths.insert(lengths.end(), {bytes / width - 1, bytes / width});
  for (std::size_t shift = 0; shift <= 16; ++shift) {
    std::vector<std::size_t> starts;
    std::size_t end = 0;
    for (const std::size_t length : lengths) {
      starts.push_back((end / 16 + 2) * 16 + shift);
      end = starts.back() + length * width;
    }
    Bytes expected(end + 32, 0xab);
    const Held arena(expected);
    for (std::size_t k = 0; k < lengths.size(); ++k) {
      TypeParam value{};
      std::memcpy(&value, this->random_bytes(width).data(), width);
      this->assembler.fill(
          SpanHere<TypeParam>(reinterpret_cast<TypeParam*>(arena.data() + starts[k]), lengths[k]), value);
      std::fill_n(reinterpret_cast<TypeParam*>(&expected[starts[k]]), lengths[k], value);
    }
    ASSERT_TRUE(same_bits(arena.read(), expected)) << "shifted by " << shift;
  }
}

TEST_F(Copies, NewVectorsAreZero) {
  for (const int length : {0, 1, 5000}) {
    static_cast<void>(assembler.laplacian<double>(Grid(length)));  // Leaves used memory behind.
    EXPECT_EQ(on_host(assembler.zeros<double>(length)), std::vector<double>(length));
  }
}

}  // namespace
}  // namespace warpsolve::testing
