#include <cmath>
#include <nlohmann/json.hpp>
#include <numeric>
#include <set>

#include "support/files.h"
#include "tests/support/expect_error.h"
#include "workflows/input/data/load_buffer.h"

namespace wavesim::workflows {
namespace {

using testing::ElementsAre;

class BufferDataTest : public testing::Test {
 protected:
  static LaunchBuffer stated(const Json& entry, const std::string& name = "x") {
    return read_launch_buffer(name, JsonReader(entry, name));
  }

  isa::Buffer load(std::string_view entry, const std::string& name = "x",
                   isa::Target target = isa::Target::gfx942) const {
    return load_buffer(stated(parse_json(entry), name), name, folder.path(), target);
  }

  template <typename Value>
  static Value element(const isa::Buffer& buffer, std::uint64_t index) {
    Value value;
    buffer.data->read(index * sizeof(Value), {reinterpret_cast<std::uint8_t*>(&value), sizeof(Value)});
    return value;
  }

  template <typename Value>
  std::vector<Value> values(std::string_view entry, const std::string& name = "x") const {
    const isa::Buffer buffer = load(entry, name);
    std::vector<Value> all(buffer.bytes / sizeof(Value));
    buffer.data->read(0, {reinterpret_cast<std::uint8_t*>(all.data()), buffer.bytes});
    return all;
  }

  /// Writes a.npy as numpy.save would.
  template <typename Value>
  void save(std::string_view dtype, std::string_view shape, const std::vector<Value>& elements,
            std::string_view fortran = "False", char version = 1) const {
    const std::string header =
        fmt::format("{{'descr': {}, 'fortran_order': {}, 'shape': {}, }}   \n", dtype, fortran, shape);
    std::string file = std::string("\x93NUMPY") + version + '\0' + static_cast<char>(header.size());
    file += std::string(version == 1 ? 1 : 3, '\0') + header;
    file.append(reinterpret_cast<const char*>(elements.data()), elements.size() * sizeof(Value));
    folder.write("a.npy", file);
  }

  static constexpr std::string_view kFile = R"({"data": "a.npy"})";
  TempDir folder;
};

TEST_F(BufferDataTest, AConstantOrAListFillsTheBuffer) {
  EXPECT_THAT(values<int>(R"({"bytes": 12, "type": "i32", "data": 8000})"), ElementsAre(8000, 8000, 8000));
  EXPECT_THAT(values<float>(R"({"bytes": 8, "type": "f32", "data": 3})"), ElementsAre(3, 3));
  EXPECT_THAT(values<std::int8_t>(R"({"bytes": 4, "type": "i8", "data": [3, -128, 127]})"),
              ElementsAre(3, -128, 127, 3));
  EXPECT_THAT(values<std::uint8_t>(R"({"bytes": 2, "type": "bool", "data": [true, 0]})"), ElementsAre(1, 0));
  EXPECT_THAT(values<std::uint16_t>(R"({"bytes": 2, "type": "bf16", "data": 1})"), ElementsAre(0x3f80));
  EXPECT_THAT(values<std::uint64_t>(R"({"bytes": 8, "type": "u64", "data": 18446744073709551615})"),
              ElementsAre(UINT64_MAX));
  EXPECT_THAT(values<std::int64_t>(R"({"bytes": 8, "type": "long", "data": -9007199254740993})"),
              ElementsAre(-9007199254740993));
  EXPECT_EQ(element<int>(load(R"({"bytes": 4e11, "type": "i32", "data": [3, 1, 2]})"), 30'000'000'002), 2);
  EXPECT_EQ(load(R"({"bytes": 0, "type": "i32", "data": 1})").bytes, 0);
  EXPECT_EQ(load("64").data, nullptr);
}

TEST_F(BufferDataTest, NarrowFloatsArePackedInTheTargetsFormat) {
  EXPECT_THAT(values<std::uint8_t>(R"({"bytes": 3, "type": "fp4", "data": [0.5, 1, 6]})"),
              ElementsAre(0x21, 0x17, 0x72));
  EXPECT_THAT(values<std::uint8_t>(R"({"bytes": 3, "type": "fp6", "data": 1})"),
              ElementsAre(0x08, 0x82, 0x20));
  constexpr std::string_view kOne = R"({"bytes": 1, "type": "fp8", "data": 1})";
  EXPECT_EQ(element<std::uint8_t>(load(kOne), 0), 0x40);
  EXPECT_EQ(element<std::uint8_t>(load(kOne, "x", isa::Target::gfx950), 0), 0x38);
}

TEST_F(BufferDataTest, IotaCountsInSteps) {
  EXPECT_THAT(values<std::int16_t>(R"({"bytes": 6, "type": "i16", "data": {"iota": -7}})"),
              ElementsAre(0, -7, -14));
  EXPECT_THAT(values<float>(R"({"bytes": 12, "data": {"iota": 0.5}})"), ElementsAre(0, 0.5, 1));
  EXPECT_EQ(values<std::uint8_t>(R"({"bytes": 256, "type": "u8", "data": {"iota": 1}})").back(), 255);
}

TEST_F(BufferDataTest, UniformCoversItsRangeAndExcludesHigh) {
  const auto integers = values<int>(R"({"bytes": 4000, "type": "i32", "data": {"uniform": [-2, 2]}})");
  EXPECT_THAT(std::set(integers.begin(), integers.end()), ElementsAre(-2, -1, 0, 1));
  const auto bytes = values<std::uint8_t>(R"({"bytes": 8000, "type": "u8", "data": {"uniform": [0, 256]}})");
  EXPECT_EQ(std::set(bytes.begin(), bytes.end()).size(), 256);
  const auto floats = values<float>(R"({"bytes": 40000, "data": {"uniform": [-1, 1]}})");
  EXPECT_THAT(floats, testing::Each(testing::AllOf(testing::Ge(-1), testing::Lt(1))));
  EXPECT_NEAR(std::accumulate(floats.begin(), floats.end(), 0.0) / 10000, 0, 0.03);
  // The neighbours of these bounds in bf16 are 1, 1.0078, 1.0156, 1.0234 and 1.03125.
  const auto halves =
      values<std::uint16_t>(R"({"bytes": 2000, "type": "bf16", "data": {"uniform": [1.001, 1.03125]}})");
  EXPECT_THAT(std::set(halves.begin(), halves.end()), ElementsAre(0x3f81, 0x3f82, 0x3f83));
}

TEST_F(BufferDataTest, APermutationHasEachIndexOnce) {
  for (const int count : {0, 1, 2, 3, 5, 64, 65, 1000}) {
    std::vector<int> found = values<int>(fmt::format(R"({{"bytes": {}, "data": "permutation"}})", 4 * count));
    EXPECT_TRUE(count < 64 || !std::ranges::is_sorted(found));
    std::ranges::sort(found);
    std::vector<int> indices(count);
    std::iota(indices.begin(), indices.end(), 0);
    EXPECT_EQ(found, indices);
  }
  EXPECT_THAT(values<float>(R"({"bytes": 12, "type": "f32", "data": "permutation"})"),
              testing::UnorderedElementsAre(0, 1, 2));
}

TEST_F(BufferDataTest, NeighboursInAHugePermutationAreFarApart) {
  const isa::Buffer buffer = load(R"({"bytes": 2199023255552, "type": "i64", "data": "permutation"})");
  double distance = 0;
  for (int i = 0; i < 4000; ++i)
    distance += std::abs(element<std::int64_t>(buffer, i + 1) - element<std::int64_t>(buffer, i));
  EXPECT_NEAR(distance / 4000 / 0x1p38, 1.0 / 3, 0.02);
}

TEST_F(BufferDataTest, ACycleVisitsEveryStrideOnce) {
  for (const auto& [count, stride] : {std::pair(1, 1), {2, 1}, {7, 3}, {4, 9}, {1000, 1}, {4096, 32}}) {
    const auto next =
        values<int>(fmt::format(R"({{"bytes": {}, "data": {{"cycle": {}}}}})", 4 * count, stride));
    std::set<int> visited;
    int at = 0;
    for (; visited.insert(at).second; at = next.at(at)) EXPECT_EQ(at % stride, 0);
    EXPECT_EQ(at, 0);
    EXPECT_EQ(visited.size(), (count + stride - 1) / stride);
    for (int i = 0; i < count; ++i) EXPECT_TRUE(i % stride == 0 || next[i] == 0);
  }
}

TEST_F(BufferDataTest, TheSeedFollowsFromTheName) {
  for (const char* data : {R"("permutation")", R"({"cycle": 1})", R"({"uniform": [0, 1000]})"}) {
    const std::string entry = fmt::format(R"({{"bytes": 400, "type": "i32", "data": {}}})", data);
    EXPECT_EQ(values<int>(entry, "x"), values<int>(entry, "X"));
    EXPECT_NE(values<int>(entry, "x"), values<int>(entry, "y"));
  }
}

TEST_F(BufferDataTest, AReadMayStartAndEndAnywhere) {
  for (const char* type : {"i8", "u16", "f32", "i64", "fp4", "fp6"}) {
    for (const char* data : {"[1, 2, 3]", R"({"uniform": [0, 6]})"}) {
      const std::string entry = fmt::format(R"({{"bytes": 240, "type": "{}", "data": {}}})", type, data);
      const isa::Buffer buffer = load(entry);
      const auto all = values<std::uint8_t>(entry);
      for (int offset = 0; offset <= 224; ++offset) {
        std::vector<std::uint8_t> part(offset % 17);
        buffer.data->read(offset, part);
        ASSERT_TRUE(std::ranges::equal(part, std::span(all).subspan(offset, part.size()))) << entry << offset;
      }
    }
  }
}

TEST_F(BufferDataTest, WholeNumbersNeedAType) {
  const auto type_of = [&](std::string_view data) {
    return load(fmt::format(R"({{"bytes": 16, "data": {}}})", data)).type;
  };
  for (const char* data : {"8000", "true", "[3, 1, 2]", R"({"iota": 1})", R"({"uniform": [0, 100]})"})
    EXPECT_INPUT_ERROR(type_of(data), "x.data: has whole numbers, which could be integers or floats; add");
  for (const char* data : {"0", "1.0", "[1, 2.5]", R"({"iota": 1.0})", R"({"uniform": [0, 1]})"})
    EXPECT_EQ(type_of(data), isa::DataType::f32);
  for (const char* data : {R"("Permutation")", R"({"cycle": 2})"})
    EXPECT_EQ(type_of(data), isa::DataType::i32);
}

TEST_F(BufferDataTest, TypesHaveTheirUsualSpellings) {
  for (const auto& [spelling, type] : {std::pair("int64", "i64"),
                                       {"torch.long", "i64"},
                                       {"size_t", "u64"},
                                       {"UINT32", "u32"},
                                       {"int", "i32"},
                                       {"short", "i16"},
                                       {"uint16_t", "u16"},
                                       {"uint8", "u8"},
                                       {"bool", "bool"},
                                       {"half", "f16"}})
    EXPECT_EQ(name(find_element_type(spelling).value()), type);
  EXPECT_EQ(find_element_type("int32_t"), isa::DataType::i32);
}

TEST_F(BufferDataTest, EveryFormSurvivesWritingAndReading) {
  for (const char* keys :
       {R"("data": 2.0)", R"("data": [1e300, 0.1], "type": "f64")",
        R"("data": [-9223372036854775807, 5], "type": "i64")",
        R"("data": 18446744073709551615, "type": "u64")", R"("data": {"iota": -0.25})",
        R"("data": {"uniform": [0, 9]}, "type": "u8", "role": "output")", R"("data": {"cycle": 4})",
        R"("data": "permutation", "uncached": true)", R"("data": "a/B.npy")"}) {
    const LaunchBuffer first = stated(parse_json(fmt::format(R"({{"bytes": 64, {}}})", keys)));
    const LaunchBuffer second = stated(parse_json(to_json(first).dump()));
    EXPECT_EQ(first.data, second.data) << keys;
    EXPECT_EQ(conflicting_key(first, second), std::nullopt) << keys;
    EXPECT_EQ(conflicting_key(second, first), std::nullopt) << keys;
  }
  EXPECT_EQ(to_json(stated(parse_json(kFile))), parse_json(kFile));
  EXPECT_EQ(to_json(stated(64)), 64);
}

TEST_F(BufferDataTest, ErrorsNameTheKeyAndTheCause) {
  const std::vector<std::array<std::string_view, 3>> cases = {
      {"i32", "1.5", "x.data: the value is 1.5, which does not fit i32; make it a whole number from"},
      {"i8", "[1, 300]", "x.data[1]: the value is 300, which does not fit i8"},
      {"u32", "-1", "from 0 to 4294967295"},
      {"bool", "2", "from 0 to 1"},
      {"f16", "70000", "does not fit f16"},
      {"fp8", "500", "does not fit fp8"},
      {"f32", "1e39", "does not fit f32"},
      {"i32", "[]", "x.data: is an empty list"},
      {"i32", "[[1]]", "x.data[0]: expected a number"},
      {"i32", R"("random")", "x.data: 'random' is unknown; give a number"},
      {"i32", "{}", "needs exactly one of"},
      {"i32", R"({"iota": 1, "cycle": 1})", "needs exactly one of"},
      {"i32", R"({"iotta": 1})", "did you mean 'iota'?"},
      {"i32", R"({"iota": 0.5})", "x.data.iota: the step is 0.5"},
      {"i8", R"({"iota": 1})", "x.data.iota: the last element is 8191"},
      {"f64", R"({"iota": 1e308})", "the last element is 1.023e+311"},
      {"i32", R"({"uniform": [4, 4]})", "x.data.uniform: 4 is not below 4"},
      {"i32", R"({"uniform": [4]})", "expected at least 2 entries"},
      {"i32", R"({"uniform": [0.5, 4]})", "LOW is 0.5"},
      {"u8", R"({"uniform": [0, 257]})", "HIGH - 1 is 256"},
      {"f16", R"({"uniform": [0, 1e6]})", "HIGH is 1000000"},
      {"bf16", R"({"uniform": [1.001, 1.002]})", "bf16 has no value from 1.001 up to 1.002"},
      {"i32", R"({"cycle": 0})", "x.data.cycle: expected a whole number from 1"},
      {"u8", R"({"cycle": 2})", "the indices go up to 8190, which u8 cannot hold"},
      {"f16", R"("permutation")", "the indices go up to 4095, which f16 cannot hold"},
      {"i65", "1", "x.type: 'i65' is no type"},
      {"i32", R"(1, "role": "zeroed")", "x.data: the role 'zeroed' already fills the buffer"},
  };
  for (const auto& entry : cases) {
    const std::string text =
        fmt::format(R"({{"bytes": 8192, "type": "{}", "data": {}}})", entry[0], entry[1]);
    EXPECT_INPUT_ERROR(load(text), std::string(entry[2]));
  }
  EXPECT_INPUT_ERROR(load(R"({"data": 1.0})"), "x: 'bytes' is missing");
  EXPECT_INPUT_ERROR(load(R"({"bytes": 6, "data": 1.0})"),
                     "x.bytes: 6 is no whole number of elements of f32");
  EXPECT_INPUT_ERROR(load(R"({"bytes": 4, "data": [1.0, 2]})"),
                     "has 2 values, but the buffer holds 1 of f32");
}

TEST_F(BufferDataTest, AnArrayGivesItsTypeAndSize) {
  for (const char version : {1, 2, 3}) {
    save<std::int64_t>("'<i8'", "(2, 2)", {1, -2, 3, 1LL << 40}, "False", version);
    EXPECT_THAT(values<std::int64_t>(kFile), ElementsAre(1, -2, 3, 1LL << 40));
  }
  save<std::uint16_t>("'<f2'", "()", {0x3c00});
  EXPECT_EQ(load(R"({"data": "a.npy", "bytes": 2})").type, isa::DataType::f16);
  save<std::uint8_t>("'|b1'", "(1, 2)", {1, 0}, "True");
  EXPECT_THAT(values<std::uint8_t>(kFile), ElementsAre(1, 0));
  save<int>("'<i4'", "(0,)", {});
  EXPECT_EQ(load(kFile).bytes, 0);
}

TEST_F(BufferDataTest, AnArrayIsConvertedToAStatedType) {
  save<std::int64_t>("'<i8'", "(3,)", {1, -2, 300});
  EXPECT_THAT(values<int>(R"({"data": "a.npy", "type": "i32", "bytes": 12})"), ElementsAre(1, -2, 300));
  EXPECT_THAT(values<float>(R"({"data": "a.npy", "type": "f32"})"), ElementsAre(1, -2, 300));
  EXPECT_INPUT_ERROR(load(R"({"data": "a.npy", "type": "i8"})"),
                     "a.npy: element 2 is 300, which does not fit i8");
  EXPECT_INPUT_ERROR(load(R"({"data": "a.npy", "type": "fp4"})"), "do not end with a whole byte");
  EXPECT_INPUT_ERROR(load(R"({"data": "a.npy", "bytes": 12})"),
                     "its 3 elements of i64 take 24 bytes, but the buffer has 12");
  EXPECT_INPUT_ERROR(load(R"({"data": "a.npy", "bytes": 48})"), "but the buffer has 48");
  save<float>("'<f4'", "(2,)", {1, -INFINITY});
  EXPECT_THAT(values<std::uint16_t>(R"({"data": "a.npy", "type": "bf16"})"), ElementsAre(0x3f80, 0xff80));
  save<float>("'<f4'", "(1,)", {NAN});
  EXPECT_INPUT_ERROR(load(R"({"data": "a.npy", "type": "i32"})"), "element 0 is nan");
}

TEST_F(BufferDataTest, RawBytesStandForTheTypesThatNumpyLacks) {
  save<std::uint16_t>("'<V2'", "(1,)", {0x3f80});
  EXPECT_THAT(values<std::uint16_t>(R"({"data": "a.npy", "type": "bf16"})"), ElementsAre(0x3f80));
  EXPECT_INPUT_ERROR(load(kFile), "holds raw bytes of no type");
  EXPECT_INPUT_ERROR(load(R"({"data": "a.npy", "type": "f32"})"), "raw elements of 2 bytes");
  save<std::uint16_t>("'<u2'", "(1,)", {0x3f80});
  EXPECT_INPUT_ERROR(load(R"({"data": "a.npy", "type": "bf16"})"), "could be values or bit patterns of bf16");
}

TEST_F(BufferDataTest, AnArrayThatCannotBeReadIsRefused) {
  EXPECT_INPUT_ERROR(load(kFile), "x.data: " + (folder.path() / "a.npy").string() + ": cannot be read");
  const std::vector<std::array<std::string_view, 4>> cases = {
      {"'<i4'", "(2, 2)", "True", "a.npy: is in Fortran order"},
      {"'>i4'", "(4,)", "False", "is big-endian; save the array's .astype('<i4')"},
      {"'|O'", "(4,)", "False", "holds Python objects"},
      {"[('a', '<i4')]", "(4,)", "False", "holds records"},
      {"'<c8'", "(2,)", "False", "has the dtype '<c8'"},
      {"'<i4'", "(5,)", "False", "is cut short: its shape needs 20 bytes, and 16 follow"},
      {"'<i4'", "(3,)", "False", "is too long"},
      {"'<i4'", "(4611686018427387905, 4)", "False", "is cut short"},
      {"'<i4'", "(-4,)", "False", "header is damaged"},
      {"'<i4'", "(4,)", "0", "header is damaged"},
      {"''", "(4,)", "False", "header is damaged"},
  };
  for (const auto& entry : cases) {
    save<int>(entry[0], entry[1], {1, 2, 3, 4}, entry[2]);
    EXPECT_INPUT_ERROR(load(kFile), std::string(entry[3]));
  }
  save<int>("'<i4'", "(1,)", {1}, "False", 4);
  EXPECT_INPUT_ERROR(load(kFile), "has version 4");
  save<int>("'<i4'", "(1,)", {1});
  const std::string whole = read_file(folder.path() / "a.npy");
  for (std::size_t size = 0; size < whole.size(); ++size) {
    folder.write("a.npy", whole.substr(0, size));
    EXPECT_INPUT_ERROR(load(kFile), size < 6 ? "is not a NumPy array" : "is cut short");
  }
}

}  // namespace
}  // namespace wavesim::workflows
