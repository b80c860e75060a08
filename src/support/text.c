#include "support/text.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void reserve(AscText *text, size_t extra) {
  if (text->data && text->length + extra < text->capacity) return;
  text->capacity = 2 * (text->length + extra) + 64;
  text->data = asc_checked_realloc(text->data, text->capacity);
}

void asc_text_append(AscText *text, const char *bytes, size_t length) {
  reserve(text, length);
  if (length) memcpy(text->data + text->length, bytes, length);
  text->length += length;
  text->data[text->length] = '\0';
}

void asc_text_vformat(AscText *text, const char *format, va_list arguments) {
  va_list measured;
  va_copy(measured, arguments);
  int length = vsnprintf(NULL, 0, format, measured);
  va_end(measured);
  if (length < 0) return;
  reserve(text, (size_t)length);
  text->length += (size_t)vsnprintf(text->data + text->length, (size_t)length + 1, format, arguments);
}

void asc_text_format(AscText *text, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  asc_text_vformat(text, format, arguments);
  va_end(arguments);
}

void asc_text_release(AscText *text) {
  free(text->data);
  *text = (AscText){0};
}

char *asc_text_finish(AscText *text, AscArena *arena) {
  char *string = asc_arena_string(arena, text->data, text->length);
  asc_text_release(text);
  return string;
}

char *asc_format(AscArena *arena, const char *format, ...) {
  AscText text = {0};
  va_list arguments;
  va_start(arguments, format);
  asc_text_vformat(&text, format, arguments);
  va_end(arguments);
  return asc_text_finish(&text, arena);
}

char *asc_format_bytes(AscArena *arena, int64_t bytes) {
  if (bytes < 1024) return asc_format(arena, "%" PRId64 " bytes", bytes);
  int64_t tenths = (bytes * 10 + 1023) / 1024; // Upwards, so that what is too large never reads as what fits.
  if (tenths % 10 == 0) return asc_format(arena, "%" PRId64 " KiB", tenths / 10);
  return asc_format(arena, "%" PRId64 ".%" PRId64 " KiB", tenths / 10, tenths % 10);
}
