// What the test programs share. Each runs the case that its first argument names.
#include <hip/hip_runtime.h>

#include <cstdio>
#include <cstdlib>
#include <map>
#include <string>
#include <vector>

#define CHECK(condition) ((condition) ? (void)0 : (fprintf(stderr, "line %d: %s\n", __LINE__, #condition), exit(9)))
#define OK(call) CHECK((call) == hipSuccess)

inline std::map<std::string, void (*)()> cases;
inline char** arguments;

#define CASE(name)                                       \
  static void name();                                    \
  static const bool has_##name = (cases[#name] = name);  \
  static void name()

template <typename T> T* on_device(const std::vector<T>& values) {
  T* pointer;
  OK(hipMalloc(&pointer, values.size() * sizeof(T)));
  OK(hipMemcpy(pointer, values.data(), values.size() * sizeof(T), hipMemcpyHostToDevice));
  return pointer;
}

template <typename T> std::vector<T> on_host(const T* pointer, size_t count) {
  std::vector<T> values(count);
  OK(hipMemcpy(values.data(), pointer, count * sizeof(T), hipMemcpyDeviceToHost));
  return values;
}

inline std::vector<int> counting(int count, int step = 1) {
  std::vector<int> values(count);
  for (int at = 0; at < count; at++) values[at] = step * at;
  return values;
}

int main(int, char** given) {
  arguments = given;
  cases.at(given[1])();
  puts("done");
}
