// A growing, always terminated string. A zeroed one is empty.
#pragma once

#include "support/arena.h"

#include <stdarg.h>

#define ASC_PRINTF(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

typedef struct {
  char *data;
  size_t length, capacity;
} AscText;

void asc_text_append(AscText *text, const char *bytes, size_t length);
void asc_text_vformat(AscText *text, const char *format, va_list arguments) __attribute__((format(printf, 2, 0)));
void asc_text_format(AscText *text, const char *format, ...) ASC_PRINTF(2);
void asc_text_release(AscText *text);
// Moves the string into `arena`, leaving `text` empty.
char *asc_text_finish(AscText *text, AscArena *arena);

char *asc_format(AscArena *arena, const char *format, ...) ASC_PRINTF(2);
// "96 bytes", "1.5 KiB", "128 KiB".
char *asc_format_bytes(AscArena *arena, int64_t bytes);
