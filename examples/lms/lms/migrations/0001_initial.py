import uuid

import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    operations = (
        migrations.CreateModel(
            name="Student",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("name", models.CharField(max_length=40, unique=True)),
                ("simulated", models.BooleanField(default=False)),
            ],
            options={
                "ordering": ("simulated", "name"),
            },
        ),
        migrations.CreateModel(
            name="Attempt",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("question_id", models.CharField(max_length=40)),
                ("choice", models.CharField(max_length=40)),
                ("answered_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("traced", models.BooleanField(db_index=True, default=False)),
                (
                    "student",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="attempts",
                        to="lms.student",
                    ),
                ),
            ],
        ),
    )
