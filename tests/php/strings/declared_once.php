<?php

$names = get_defined_functions()['internal'];
var_dump(in_array('strcmp', $names), array_diff_key($names, array_unique($names)));
