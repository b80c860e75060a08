#include "ir/location.h"

#include "ir/inspect.h"

MlirLocation asc_location_get(MlirContext context, const AscSite *site, MlirLocation caller) {
  unsigned line = (unsigned)site->line;
  MlirLocation location = mlirLocationFileLineColRangeGet(context, asc_ref(site->file), line, (unsigned)site->column,
                                                          line, (unsigned)site->end_column);
  if (site->source)
    location = mlirLocationFusedGet(context, 1, &location, mlirStringAttrGet(context, asc_ref(site->source)));
  return mlirLocationIsNull(caller) ? location : mlirLocationCallSiteGet(location, caller);
}

static void fill_site(AscSite *site, MlirLocation location, AscArena *arena) {
  if (mlirLocationIsAName(location)) {
    fill_site(site, mlirLocationNameGetChildLoc(location), arena);
  } else if (mlirLocationIsACallSite(location)) {
    fill_site(site, mlirLocationCallSiteGetCallee(location), arena);
    site->caller = asc_site_of(mlirLocationCallSiteGetCaller(location), arena);
  } else if (mlirLocationIsAFused(location) && mlirLocationFusedGetNumLocations(location) > 0) {
    MlirLocation *parts = ASC_ARENA_ARRAY(arena, MlirLocation, mlirLocationFusedGetNumLocations(location));
    mlirLocationFusedGetLocations(location, parts);
    fill_site(site, parts[0], arena);
    MlirAttribute source = mlirLocationFusedGetMetadata(location);
    if (!mlirAttributeIsNull(source) && mlirAttributeIsAString(source))
      site->source = asc_copy_ref(mlirStringAttrGetValue(source), arena);
  } else if (mlirLocationIsAFileLineColRange(location)) {
    site->file = asc_copy_ref(mlirIdentifierStr(mlirLocationFileLineColRangeGetFilename(location)), arena);
    site->line = mlirLocationFileLineColRangeGetStartLine(location);
    site->column = mlirLocationFileLineColRangeGetStartColumn(location);
    site->end_column = mlirLocationFileLineColRangeGetEndColumn(location);
  }
}

const AscSite *asc_site_of(MlirLocation location, AscArena *arena) {
  AscSite *site = ASC_ARENA_ARRAY(arena, AscSite, 1);
  fill_site(site, location, arena);
  return site;
}

MlirLocation asc_location_named(MlirLocation location, MlirStringRef name) {
  if (mlirLocationIsAName(location)) location = mlirLocationNameGetChildLoc(location);
  return name.length ? mlirLocationNameGet(mlirLocationGetContext(location), name, location) : location;
}

MlirStringRef asc_location_name(MlirLocation location) {
  return mlirLocationIsAName(location) ? mlirIdentifierStr(mlirLocationNameGetName(location)) : asc_ref("");
}

void asc_value_suggest_name(MlirValue value, const char *name) {
  MlirLocation location = mlirValueGetLocation(value);
  if (asc_location_name(location).length) return;
  location = asc_location_named(location, asc_ref(name));
  if (mlirValueIsABlockArgument(value)) mlirBlockArgumentSetLocation(value, location);
  else mlirOperationSetLocation(mlirOpResultGetOwner(value), location);
}

void asc_save_loop_names(MlirOperation op) {
  if (asc_op_kind(op) != ASC_OP_FOR) return;
  MlirStringRef name = asc_location_name(mlirValueGetLocation(mlirBlockGetArgument(asc_block(op, 0), 0)));
  if (name.length)
    mlirOperationSetAttributeByName(op, asc_ref("index_name"), mlirStringAttrGet(mlirOperationGetContext(op), name));
}

void asc_restore_loop_names(MlirOperation op, AscArena *arena) {
  if (!asc_is_loop(asc_op_kind(op))) return;
  int first = asc_op_kind(op) == ASC_OP_FOR;
  MlirBlock head = asc_block(op, 0);
  MlirAttribute index = mlirOperationGetAttributeByName(op, asc_ref("index_name"));
  if (first && index.ptr && mlirAttributeIsAString(index))
    asc_value_suggest_name(mlirBlockGetArgument(head, 0), asc_copy_ref(mlirStringAttrGetValue(index), arena));
  MlirOperation yield = mlirBlockGetTerminator(asc_block(op, !first));
  for (int i = 0; i < asc_operand_count(yield); i++) {
    MlirStringRef name = asc_location_name(mlirValueGetLocation(asc_operand(yield, i)));
    asc_value_suggest_name(mlirBlockGetArgument(head, first + i), asc_copy_ref(name, arena));
  }
}
